/* The first real failure in a log, told from those that follow from it. */
#ifndef PP_DIAGNOSE_TEXT_FAILURES_H
#define PP_DIAGNOSE_TEXT_FAILURES_H

#include "diagnose/text/messages.h"
#include "diagnose/text/paste.h"

/* The most telling first. */
typedef enum {
  PP_STANDING_PRINTED,
  PP_STANDING_OUTLIVED, /* The steps went on after it; or, after a NaN, the loss was finite. */
  PP_STANDING_SAID      /* A person tells of it, or asks about it. */
} pp_standing;

/* The first time that a message was printed, of those that stand best. */
typedef struct {
  const pp_message *message; /* NULL for an error that the catalogue lacks. */
  const char *at;            /* In the paste; NULL if there is no such sighting. */
  pp_standing standing;
  size_t hosts; /* That print it, where the text names them. */
} pp_sighting;

enum { PP_MAX_SIGHTINGS = 32 };

/* It borrows from the paste and the catalogue. */
typedef struct {
  pp_sighting failure;                     /* What ended or spoilt the run. */
  pp_cause rival;                          /* If the text also points elsewhere; else NONE. */
  pp_sighting notice;                      /* The first notice, or else the user's remark. */
  pp_sighting survived;                    /* An error after which the steps went on. */
  pp_sighting sightings[PP_MAX_SIGHTINGS]; /* Of the catalogue's messages, earliest first. */
  size_t count;
} pp_failures;

/* `is_job` says that the text is of an accelerator job. */
pp_status pp_failures_find(const pp_paste *paste, const pp_messages *messages, bool is_job,
                           pp_failures *out_failures, pp_error *err);

/* The sighting of a message with this cause; NULL without one. */
const pp_sighting *pp_failures_with(const pp_failures *failures, pp_message_role role,
                                    pp_cause cause);

/* Adds the figures that the catalogue says a message has. */
void pp_sighting_put_facts(const pp_paste *paste, const pp_sighting *sighting, json_object *facts);

#endif
