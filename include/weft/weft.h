// Weft: write a kernel once, and run it on the CPU's vector units or on a GPU. error.h has the API's conventions.
#ifndef WEFT_H
#define WEFT_H

#include <weft/arguments.h>
#include <weft/array.h>
#include <weft/array_math.h>
#include <weft/bindless.h>
#include <weft/blob.h>
#include <weft/buffer.h>
#include <weft/builder.h>
#include <weft/builder_block.h>
#include <weft/builder_gradient.h>
#include <weft/builder_image.h>
#include <weft/builder_javascript.h>
#include <weft/builder_math.h>
#include <weft/builder_resource.h>
#include <weft/builder_source.h>
#include <weft/clock.h>
#include <weft/context.h>
#include <weft/device.h>
#include <weft/dynamic_module.h>
#include <weft/error.h>
#include <weft/event.h>
#include <weft/expression.h>
#include <weft/graph.h>
#include <weft/graph_analysis.h>
#include <weft/graph_plan.h>
#include <weft/image.h>
#include <weft/indirect.h>
#include <weft/js.h>
#include <weft/js_combine.h>
#include <weft/js_promise.h>
#include <weft/js_texture.h>
#include <weft/js_value.h>
#include <weft/kernel.h>
#include <weft/log.h>
#include <weft/module.h>
#include <weft/pixel.h>
#include <weft/pool.h>
#include <weft/recording.h>
#include <weft/replay.h>
#include <weft/simple_graph.h>
#include <weft/stream.h>
#include <weft/swapchain.h>
#include <weft/type.h>

#endif
