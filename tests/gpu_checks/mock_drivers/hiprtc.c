/* A mock of libhiprtc, with the C signatures that hip-python's docstrings give.
   Its "binary" is the options and the source, with a zero byte between them. */

#include <stdio.h>
#include <string.h>

enum { COMPILATION_ERROR = 6 };

static char source[4096], binary[8192], message[64];
static size_t size;

int hiprtcVersion(int *major, int *minor) { *major = 9, *minor = 0; return 0; }

int hiprtcCreateProgram(char **program, const char *text, const char *name, int header_count,
                        const char **headers, const char **names) {
  *program = strcpy(source, text);
  return header_count;
}

int hiprtcCompileProgram(char *program, int count, const char *const *options) {
  if (strstr(program, "nonsense")) {
    strcpy(message, "kernels.hip:1:1: error: unknown type name 'nonsense'");
    return COMPILATION_ERROR;
  }
  for (int i = 0; i < count; ++i) size += sprintf(binary + size, "%s ", options[i]);
  size += 1 + sprintf(binary + size + 1, "%s", program);
  return 0;
}

int hiprtcGetProgramLogSize(char *program, size_t *length) { *length = strlen(message); return 0; }
int hiprtcGetProgramLog(char *program, char *log) { memcpy(log, message, strlen(message)); return 0; }
int hiprtcGetCodeSize(char *program, size_t *length) { *length = size; return 0; }
int hiprtcGetCode(char *program, char *code) { memcpy(code, binary, size); return 0; }
