// Shared by the harness's own files.
#ifndef WEFT_TESTS_SUPPORT_SUITES_H
#define WEFT_TESTS_SUPPORT_SUITES_H

#include <weft/device.h>

// Of the suite that is running, or NULL.
extern weft_device *test_suite_device;

#endif
