// The rules of ray tracing, on every back end and tracer.
#include "rays/stage.h"

#include <stdlib.h>

int main(void) {
    const struct CMUnitTest *const files[] = {hit_tests, query_tests, change_tests, order_tests};
    struct CMUnitTest tests[64];
    size_t count = 0;
    for (size_t i = 0; i < TEST_COUNT(files); i++)
        for (const struct CMUnitTest *test = files[i]; test->name; test++) {
            if (count == TEST_COUNT(tests)) return 1;
            tests[count++] = *test;
        }
    // As on a GPU. The other suites have what llvmpipe gets by default.
    setenv("WEFT_VULKAN_TRIANGLES", "driver", 0);
    int failed = test_on_every_tracer("rules", tests, count);
    stage_close();
    return failed;
}
