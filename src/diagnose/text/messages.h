/* The catalogue of messages in data/messages.json: what each means, and where it comes from. */
#ifndef PP_DIAGNOSE_TEXT_MESSAGES_H
#define PP_DIAGNOSE_TEXT_MESSAGES_H

#include "diagnose/diagnosis.h"
#include "diagnose/text/phrases.h"

/* The gravest first. */
typedef enum {
  PP_MESSAGE_FAILURE,  /* It says what went wrong. */
  PP_MESSAGE_EFFECT,   /* It follows from something that went wrong, often on another host. */
  PP_MESSAGE_NOTICE,   /* The run goes on, but may be slow. */
  PP_MESSAGE_REMARK,   /* What the user says of a run. */
  PP_MESSAGE_HARMLESS, /* It only looks like a failure. */
  PP_MESSAGE_ROLES
} pp_message_role;

/* Its texts are borrowed from the catalogue. Those that it lacks are empty. */
typedef struct {
  const char *id, *meaning, *source;
  pp_message_role role;
  pp_cause cause;
  const char
      *rivals; /* Other causes that fit it, joined by '|'. With none, it settles the cause. */
  const char *remedy;        /* A rule of data/remedies.json. */
  const char *with, *unless; /* Patterns that must, or must not, be near it. */
  bool needs_error;    /* Its words are common, so they count only in an error's own message. */
  bool needs_job;      /* Other programs print it too. */
  bool needs_line;     /* Its words count only as a whole line. */
  bool is_wording;     /* People put it so too, so it is printed only in a log or an error. */
  const char *follows; /* The id of a notice that, if it is in the text, is why this happened. */
  bool may_follow;     /* A crash on another host can bring it about. */
  const json_object *facts, *line_facts; /* Key to pattern, near it or on its line. May be NULL. */
} pp_message;

/* Starts zeroed. */
typedef struct {
  json_object *file;
  pp_message *items; /* Of two that one line fits, the earlier says more. */
  size_t count;
  pp_phrases phrases; /* A tag is an index of `items`, or a pp_line_worth below zero. */
} pp_messages;

/* Free it even after a failure. */
pp_status pp_messages_load(pp_messages *out_messages, pp_error *err);
void pp_messages_free(pp_messages *messages);

/* How much of its kind is worth keeping from a long log, the least first. */
typedef enum {
  PP_PLAIN_LINE,
  PP_REPORT_LINE,
  PP_COUNTED_LINE, /* A reader counts every one. */
  PP_MESSAGE_LINE,
  PP_LINE_WORTHS
} pp_line_worth;

pp_line_worth pp_messages_weigh(const pp_messages *messages, const char *line, size_t length);

#endif
