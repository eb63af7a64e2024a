/* Reading and writing users' files. */
#ifndef PP_BASE_FILE_H
#define PP_BASE_FILE_H

#include "base/buffer.h"
#include <stddef.h>
#include <string.h>

enum { PP_MIB = 1 << 20 };

/* Reads a text file of at most `limit_bytes`, or standard input for "-", as NUL-terminated UTF-8
 * with "\n" line ends and no byte-order mark, no-break space or Markdown fence. UTF-16 that has
 * its mark is converted. The caller frees the text. */
pp_status pp_file_read_text(const char *path, size_t limit_bytes, char **out_text, pp_error *err);

static inline bool pp_starts_as_utf16(const char *bytes) {
  return strncmp(bytes, "\xFF\xFE", 2) == 0 || strncmp(bytes, "\xFE\xFF", 2) == 0;
}

/* The same conversion, in place, of bytes that are already read. */
pp_status pp_file_decode_text(pp_buffer *bytes, pp_error *err);

/* Writes the file whole or not at all; a file already there survives a failure. */
pp_status pp_file_write(const char *path, const char *bytes, size_t length, pp_error *err);

/* The same for a file that the user named, which may be none of the command's inputs. */
pp_status pp_file_write_output(const char *path, const char *bytes, size_t length, pp_error *err);

/* Fails as pp_file_write would on a folder that is missing or closed, and writes nothing. */
pp_status pp_file_check_writable(const char *path, pp_error *err);

/* Fails if JSON written there would replace one of the command's inputs, or another kind of file.
 */
pp_status pp_check_replaces_json(const char *path, pp_error *err);

/* Whether both paths lead to one regular file, or would once it is written. */
bool pp_same_file(const char *a, const char *b);

/* The length of the path's folder with its last slash; 0 if it names none. */
int pp_folder_length(const char *path);

#endif
