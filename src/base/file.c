#include "base/file.h"

#include "base/buffer.h"
#include "base/read_files.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_PATH = 4200 };

static pp_status fail_with_errno(pp_error *err, const char *action, const char *path, int code) {
  char reason[128] = "unknown error";
  strerror_r(code, reason, sizeof reason);
  return pp_fail(err, PP_ERR_IO, "cannot %s %.400s: %s", action, path, reason);
}

static pp_status read_bytes(const char *path, size_t limit_bytes, pp_buffer *bytes, pp_error *err) {
  bool is_stdin = strcmp(path, "-") == 0;
  FILE *file = is_stdin ? stdin : fopen(path, "rb");
  if (!file)
    return fail_with_errno(err, "read", path, errno);
  pp_note_input(path);
  char chunk[16384];
  size_t length;
  do {
    length = fread(chunk, 1, sizeof chunk, file);
    pp_buffer_append(bytes, chunk, length);
  } while (length == sizeof chunk && bytes->length <= limit_bytes && !bytes->failed);
  int code = ferror(file) ? errno : 0;
  if (!is_stdin)
    fclose(file);
  if (code)
    return fail_with_errno(err, "read", path, code);
  if (bytes->length > limit_bytes)
    return pp_invalid(err, "%.400s is over the limit of %zu MiB", path, limit_bytes / PP_MIB);
  return bytes->failed ? pp_out_of_memory(err) : PP_OK;
}

/* No character of UTF-16 takes more than half as many bytes again in UTF-8. */
static pp_status convert_utf16(pp_buffer *bytes, pp_error *err) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if ((intptr_t)converter == -1)
    return pp_invalid(err, "this system cannot read UTF-16; save the file as UTF-8");
  size_t in_left = bytes->length;
  size_t out_left = 2 * bytes->length;
  char *converted = malloc(out_left);
  char *in = bytes->data;
  char *out = converted;
  bool is_whole = converted && iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
  iconv_close(converter);
  if (!converted)
    return pp_out_of_memory(err);
  bytes->length = 0;
  pp_buffer_append(bytes, converted, (size_t)(out - converted));
  free(converted);
  if (!is_whole)
    return pp_invalid(err, "not a text file, or UTF-16 that is cut short");
  return bytes->failed ? pp_out_of_memory(err) : PP_OK;
}

/* Text that was copied from a chat or a README keeps its fences. Blanking them keeps line numbers.
 */
static void blank_fences(char *text) {
  for (size_t length; *text; text += length + (text[length] == '\n')) {
    length = strcspn(text, "\n");
    if (strncmp(text, "```", 3) == 0 && strspn(text, "`abcdefghijklmnopqrstuvwxyz ") == length)
      memset(text, ' ', length);
  }
}

pp_status pp_file_decode_text(pp_buffer *bytes, pp_error *err) {
  if (pp_starts_as_utf16(bytes->data))
    PP_TRY(convert_utf16(bytes, err));
  char *data = bytes->data;
  if (memchr(data, '\0', bytes->length))
    return pp_invalid(err,
                      "not a text file; if it is UTF-16 with no byte-order mark, save it as UTF-8");
  size_t length = 0;
  for (size_t i = strncmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; i < bytes->length; i++) {
    if (data[i] == '\xC2' && data[i + 1] == '\xA0')
      data[length++] = ' ', i++;
    else if (data[i] != '\r')
      data[length++] = data[i];
    else if (data[i + 1] != '\n')
      data[length++] = '\n';
  }
  bytes->length = length;
  data[length] = '\0';
  blank_fences(data);
  return PP_OK;
}

pp_status pp_file_read_text(const char *path, size_t limit_bytes, char **out_text, pp_error *err) {
  pp_buffer bytes = {0};
  pp_status status = read_bytes(path, limit_bytes, &bytes, err);
  if (status == PP_OK && (status = pp_file_decode_text(&bytes, err)) != PP_OK)
    pp_error_prefix(err, "%s", path);
  if (status == PP_OK)
    return pp_buffer_take(&bytes, out_text, err);
  pp_buffer_free(&bytes);
  return status;
}

/* Writes and closes. Returns 0 or an errno. */
static int write_all(int descriptor, const char *bytes, size_t length, bool flush_to_disk) {
  int code = 0;
  while (length > 0 && !code) {
    ssize_t written = write(descriptor, bytes, length);
    if (written >= 0) {
      bytes += written;
      length -= (size_t)written;
    } else if (errno != EINTR) {
      code = errno;
    }
  }
  if (!code && flush_to_disk && fsync(descriptor) != 0)
    code = errno;
  return close(descriptor) != 0 && !code ? errno : code;
}

/* Writes beside `path`, then renames over it. Returns 0 or an errno. */
static int write_and_rename(const char *path, const struct stat *old, const char *bytes,
                            size_t length) {
  char temporary[4200];
  int descriptor = -1;
  for (int attempt = 0; descriptor < 0; attempt++) {
    snprintf(temporary, sizeof temporary, "%s.%ld-%d.tmp", path, (long)getpid(), attempt);
    descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && (errno != EEXIST || attempt == 1000))
      return errno;
  }
  if (old)
    fchmod(descriptor, old->st_mode & 0777);
  int code = write_all(descriptor, bytes, length, true);
  if (!code && rename(temporary, path) != 0)
    code = errno;
  if (code)
    unlink(temporary);
  return code;
}

/* An interrupt waits for the rename, so that it leaves no temporary file. */
static int replace_file(const char *path, const struct stat *old, const char *bytes,
                        size_t length) {
  static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};
  sigset_t held;
  sigset_t before;
  sigemptyset(&held);
  for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
    sigaddset(&held, endings[i]);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  int code = write_and_rename(path, old, bytes, length);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return code;
}

pp_status pp_file_write(const char *path, const char *bytes, size_t length, pp_error *err) {
  struct stat old;
  int code;
  if (stat(path, &old) != 0) {
    code = replace_file(path, NULL, bytes, length);
  } else if (S_ISREG(old.st_mode)) {
    char *target = realpath(path, NULL); /* A symbolic link stays one. */
    code = replace_file(target ? target : path, &old, bytes, length);
    free(target);
  } else { /* A pipe or a device must not be replaced by a file. */
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    code = descriptor < 0 ? errno : write_all(descriptor, bytes, length, false);
  }
  return code ? fail_with_errno(err, "write", path, code) : PP_OK;
}

pp_status pp_file_write_output(const char *path, const char *bytes, size_t length, pp_error *err) {
  PP_TRY(pp_check_not_input(NULL, path, err));
  PP_TRY(pp_file_write(path, bytes, length, err));
  pp_note_input(path); /* No later output may replace it either. */
  return PP_OK;
}

pp_status pp_file_check_writable(const char *path, pp_error *err) {
  struct stat old;
  if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
    return S_ISDIR(old.st_mode) ? fail_with_errno(err, "write", path, EISDIR) : PP_OK;
  char *target = realpath(path, NULL);
  const char *written = target ? target : path;
  char folder[LONGEST_PATH];
  snprintf(folder, sizeof folder, "%.*s.", pp_folder_length(written), written);
  free(target);
  return access(folder, W_OK | X_OK) == 0 ? PP_OK : fail_with_errno(err, "write", path, errno);
}

pp_status pp_check_replaces_json(const char *path, pp_error *err) {
  PP_TRY(pp_check_not_input(NULL, path, err));
  struct stat old;
  const char *ending = strrchr(path, '.');
  if ((ending && pp_names_match(ending, ".json")) || stat(path, &old) != 0 || !S_ISREG(old.st_mode))
    return PP_OK;
  FILE *file = fopen(path, "rb");
  int first = file ? getc(file) : EOF;
  if (file)
    fclose(file);
  return first == EOF || first == '{'
             ? PP_OK
             : pp_invalid(err, "it would replace %.200s, which is not JSON; name the file to write",
                          path);
}

static bool stat_folder(const char *path, struct stat *out_found) {
  char folder[LONGEST_PATH];
  snprintf(folder, sizeof folder, "%.*s.", pp_folder_length(path), path);
  return stat(folder, out_found) == 0;
}

bool pp_same_file(const char *a, const char *b) {
  struct stat first, second;
  bool are_found = stat(a, &first) == 0
                       ? S_ISREG(first.st_mode) && stat(b, &second) == 0
                       : strcmp(a + pp_folder_length(a), b + pp_folder_length(b)) == 0 &&
                             stat_folder(a, &first) && stat_folder(b, &second);
  return are_found && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int pp_folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path + 1) : 0;
}
