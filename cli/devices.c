#include "commands.h"

#include "memory.h"

#include <stdio.h>
#include <string.h>

// Standard output gets only what --device accepts, one a line, so that scripts can read it.
static void list_backend(weft_context *context, const char *backend, const weft_device **unlisted_default) {
    weft_error *error = NULL;
    uint32_t count = weft_context_device_count(context, backend, &error);
    if (count == 0) {
        fflush(stdout);
        fprintf(stderr, "%-8s not available: %s\n", backend, weft_error_message(error));
    }
    weft_error_release(error);
    for (uint32_t index = 0; index < count; index++) {
        const char *name = weft_context_device_model(context, backend, index);
        const weft_device *chosen = *unlisted_default;
        bool is_default =
            chosen && strcmp(weft_device_backend(chosen), backend) == 0 && strcmp(weft_device_model(chosen), name) == 0;
        if (is_default) *unlisted_default = NULL;
        printf("%-8s %s%s\n", index ? format_text("%s:%u", backend, index) : backend, name,
               is_default ? " (default)" : "");
    }
}

bool command_devices(const options *given) {
    (void)given;
    weft_error *error = NULL;
    weft_context *context = weft_context_create(NULL, &error);
    // The list is most wanted when the default cannot be opened, so that error waits until the end.
    weft_device *chosen = weft_device_create(context, NULL, &error);
    const weft_device *unlisted_default = chosen;
    for (uint32_t index = 0; context && index < weft_context_backend_count(context); index++)
        list_backend(context, weft_context_backend_name(context, index), &unlisted_default);
    weft_device_release(chosen);
    weft_context_release(context);
    return succeeded(error);
}
