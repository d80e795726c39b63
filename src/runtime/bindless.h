// What a dispatch needs of a bindless array.
#ifndef WEFT_RUNTIME_BINDLESS_H
#define WEFT_RUNTIME_BINDLESS_H

#include "ir/resource.h"
#include "runtime/runtime.h"

// The device's copy of the slots, which also names the array.
weft__storage *weft__bindless_table(const weft_bindless_array *array);

weft__bindless_argument weft__bindless_argument_of(const weft_bindless_array *array);

// A bit for each storage that it has ever been given. That only grows, so kernels soon stop needing new variants.
uint32_t weft__bindless_storages(const weft_bindless_array *array);

// What keeps the array and its slots, as opposed to its handles.
weft__resource *weft__bindless_resource(weft_bindless_array *array);

// Makes the command that is being submitted keep all that it may find in the array. It takes two of the stream's holds.
void weft__bindless_hold(weft_bindless_array *array, weft_stream *stream);

#endif
