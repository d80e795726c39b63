// What kernels print goes to standard output, and a message that is lost on the way fails the command.
#ifndef WEFT_CLI_PRINTING_H
#define WEFT_CLI_PRINTING_H

#include <stdbool.h>
#include <weft/device.h>

// As weft_device_open(), for kernels that may print on the device's own stream.
weft_device *printing_open_device(const char *name, weft_error **error);

// Whether any message has come so far.
bool printing_has_begun(void);

// Fails if messages were lost. Call it after the last wait.
bool printing_check(void);

#endif
