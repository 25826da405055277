#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char message[GA_MESSAGE_SIZE];

void ga_set_message(const char *format, ...) {
  // Formatted aside, because the arguments may quote the previous message.
  char text[GA_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(message, text, sizeof message);
}

const char *ga_message(void) {
  return message;
}
