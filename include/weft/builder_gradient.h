// Automatic differentiation. docs/gradients.md has the rules and the limits.
//
//     weft_autodiff(b);
//     weft_requires_grad(b, x);                         // x is a weft_variable()
//     weft_backward(b, weft_sin(b, weft_load(b, x, 0)), 0);
//     weft_store(b, out, i, weft_grad(b, x));
//     weft_end(b);
//
// What has no derivative is an error at its place, when the kernel is compiled.
#ifndef WEFT_BUILDER_GRADIENT_H
#define WEFT_BUILDER_GRADIENT_H

#include <weft/builder.h>

// Opens a region, up to weft_end(). Directly in it come any number of weft_requires_grad() and then one
// weft_backward(), with any other code between them. Regions do not nest.
WEFT_API void weft_autodiff(weft_builder *b);

// Makes an input of the value that a variable has now: only what is loaded from it afterwards depends on that input.
// `variable` is a weft_variable() of this function, or a member or element of one at a constant index.
WEFT_API void weft_requires_grad(weft_builder *b, weft_value variable);

// Finds the gradient of `output`, which is of any type that holds floats. Each of its scalars is weighted by the same
// one of `seed`, which is converted to that type, or by 1 if there is no seed (0).
WEFT_API void weft_backward(weft_builder *b, weft_value output, weft_value seed);

// After weft_backward(): the gradient by an input, or by a part of one. It has the input's type, with zeros for
// integers. The second gives a const pointer to it, for indexing a large array.
WEFT_API weft_value weft_grad(weft_builder *b, weft_value variable);
WEFT_API weft_value weft_grad_pointer(weft_builder *b, weft_value variable);

// The same value, as a constant for every gradient. It can be used in any function.
WEFT_API weft_value weft_detach(weft_builder *b, weft_value value);

// Has gradients through `function` come from `derivative`, and not from its body. Both need only be declared.
// `derivative` takes the same parameters, and then a seed of the result's type. It returns the gradient by the one
// parameter that holds floats, or a tuple if several do. It is called once for each float in the result, with a seed
// that is 1 there and 0 elsewhere.
WEFT_API void weft_function_set_derivative(weft_builder *b, weft_function function, weft_function derivative);

#endif
