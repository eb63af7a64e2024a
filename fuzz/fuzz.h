/* What each fuzz target includes. Its opening comment names the files to instrument beyond
 * src/base, on lines that start with the word "Sources" and a colon (see the Makefile). */
#ifndef PP_FUZZ_H
#define PP_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
