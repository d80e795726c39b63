#include "base/system.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <weft/log.h>

static const char *const level_names[] = {[WEFT_LOG_VERBOSE] = "verbose",
                                          [WEFT_LOG_INFO] = "info",
                                          [WEFT_LOG_WARNING] = "warning",
                                          [WEFT_LOG_ERROR] = "error"};

static bool is_level(weft_log_level level) { return level >= WEFT_LOG_VERBOSE && level <= WEFT_LOG_ERROR; }

// ---- Levels ----

// `*unknown` is set to $WEFT_LOG if that names no level.
static weft_log_level starting_level(const char **unknown) {
    const char *name = weft__setting("WEFT_LOG");
    if (!name) return WEFT_LOG_WARNING;
    for (weft_log_level level = WEFT_LOG_VERBOSE; level <= WEFT_LOG_ERROR; level++)
        if (!strcasecmp(name, level_names[level])) return level;
    if (unknown) *unknown = name;
    return WEFT_LOG_WARNING;
}

void weft__log_start(weft_context *context, const weft_context_desc *desc) {
    const char *unknown = NULL;
    context->log = desc->log;
    context->log_user = desc->log_user;
    atomic_init(&context->log_level, desc->log_level ? desc->log_level : starting_level(&unknown));
    if (unknown)
        weft__log(context, WEFT_LOG_WARNING, "WEFT_LOG is '%s', which is not verbose, info, warning or error", unknown);
}

weft_log_level weft_context_log_level(const weft_context *context) {
    return context ? atomic_load_explicit(&context->log_level, memory_order_relaxed) : starting_level(NULL);
}

weft_status weft_context_set_log_level(weft_context *context, weft_log_level level, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!context) return weft__fail_null(error, __func__, "context");
    if (!is_level(level))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s() was given %u, which is no level", __func__, level);
    atomic_store_explicit(&context->log_level, level, memory_order_relaxed);
    return WEFT_OK;
}

// ---- Messages ----

void weft_log_vprintf(const weft_context *context, weft_log_level level, const char *file, uint32_t line,
                      const char *format, va_list arguments) {
    if (!is_level(level)) level = WEFT_LOG_ERROR;
    if (level < weft_context_log_level(context)) return;
    weft__text message = {0};
    if (file && line) weft__text_format(&message, "%s:%u: ", file, line);
    if (file && !line) weft__text_format(&message, "%s: ", file);
    if (format) weft__text_vformat(&message, format, arguments);
    const char *text = message.failed ? "a message was lost for lack of memory" : weft__text_string(&message);
    if (context && context->log)
        context->log(level, text, context->log_user);
    else
        fprintf(stderr, "weft: %s: %s\n", level_names[level], text);
    weft__text_free(&message);
}

void weft_log_write(const weft_context *context, weft_log_level level, const char *file, uint32_t line,
                    const char *message) {
    weft_log_printf(context, level, file, line, "%s", message ? message : "");
}

void weft__log(const weft_context *context, weft_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weft_log_vprintf(context, level, NULL, 0, format, arguments);
    va_end(arguments);
}
