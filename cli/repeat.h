// Running a kernel many times, with progress on a terminal.
#ifndef WEFT_CLI_REPEAT_H
#define WEFT_CLI_REPEAT_H

#include <weft/stream.h>

// Queues one run on the device's own stream.
typedef void launcher(void *context, weft_error **error);

// Runs once if `repeat` is 0, and waits. Otherwise it also prints the time that the runs took.
void launch_and_report(weft_device *device, launcher *launch, void *context, uint64_t repeat, weft_error **error);

#endif
