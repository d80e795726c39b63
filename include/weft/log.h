// The log that Weft writes to, which a program can use too. Each context has one, set up by weft_context_desc. For a
// NULL context, messages go to standard error, from the level in $WEFT_LOG or else from warnings up. Thread-safe.
#ifndef WEFT_LOG_H
#define WEFT_LOG_H

#include <stdarg.h>
#include <weft/context.h>

// The lowest level that is shown. Errors always are.
WEFT_API weft_log_level weft_context_log_level(const weft_context *context);
WEFT_API weft_status weft_context_set_log_level(weft_context *context, weft_log_level level, weft_error **error);

// With a `file`, the message starts with "FILE:LINE: ", or "FILE: " for line 0. An unknown level counts as an error.
WEFT_API void weft_log_write(const weft_context *context, weft_log_level level, const char *file, uint32_t line,
                             const char *message);

// The same, formatted as by printf(), and only if it will be shown.
WEFT_API void weft_log_vprintf(const weft_context *context, weft_log_level level, const char *file, uint32_t line,
                               const char *format, va_list arguments);

#if defined(__GNUC__)
__attribute__((format(printf, 5, 6)))
#endif
static inline void
weft_log_printf(const weft_context *context, weft_log_level level, const char *file, uint32_t line, const char *format,
                ...) {
    va_list arguments;
    va_start(arguments, format);
    weft_log_vprintf(context, level, file, line, format, arguments);
    va_end(arguments);
}

// WEFT_LOG(context, WEFT_LOG_INFO, "%d frames", count), and the same with the caller's file and line.
#define WEFT_LOG(context, level, ...) weft_log_printf(context, level, NULL, 0, __VA_ARGS__)
#define WEFT_LOG_HERE(context, level, ...) weft_log_printf(context, level, __FILE__, __LINE__, __VA_ARGS__)

#endif
