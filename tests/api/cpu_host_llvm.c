// A program that exports an LLVM of its own, as one does that links it statically with -rdynamic.
#include "support/harness.h"

#include <stdlib.h>

// Stand-ins that no other LLVM must reach. The second is llvm::cl::TopLevelSubCommand, which its constructors follow.
__attribute__((visibility("default"))) void create_context(void) __asm__("LLVMContextCreate");
__attribute__((visibility("default"))) uintptr_t subcommand[4] __asm__("_ZN4llvm2cl18TopLevelSubCommandE") = {1};
void create_context(void) { abort(); }

static void the_hosts_llvm_is_kept_apart(void **state) {
    const weft_kernel_desc *desc =
        WEFT_KERNEL_DESC(.source = "kernel void k(int *x) { x[dispatch_x()] *= 3; }", .no_cache = true);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    // Those replace malloc().
    weft_error *error = NULL;
    assert_null(weft_kernel_compile(*state, desc, &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "cannot be kept apart");
#else
    int32_t x[] = {1, 2}, tripled[] = {3, 6};
    weft_buffer *xs = TEST_BUFFER(*state, x);
    test_run(*state, test_compile_desc(*state, desc), WEFT_GRID(2), WEFT_ARGS(xs));
    TEST_EXPECT(xs, tripled);
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_hosts_llvm_is_kept_apart)};
    return TEST_ON_DEVICE("cpu", "host_llvm", tests);
}
