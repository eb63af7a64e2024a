/* A host program may have set a locale with a decimal comma. Each public call that reads or writes
 * numbers switches its own thread to the C locale while it runs. */
#ifndef PP_BASE_LOCALE_H
#define PP_BASE_LOCALE_H

#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h> /* Its older SDKs declare newlocale only here. */
#endif

typedef struct {
  locale_t c_locale, previous;
} pp_locale_scope;

static inline pp_locale_scope pp_locale_enter(void) {
  pp_locale_scope scope = {newlocale(LC_ALL_MASK, "C", (locale_t)0), (locale_t)0};
  if (scope.c_locale)
    scope.previous = uselocale(scope.c_locale);
  return scope;
}

static inline void pp_locale_leave(pp_locale_scope scope) {
  if (scope.c_locale) {
    uselocale(scope.previous);
    freelocale(scope.c_locale);
  }
}

#endif
