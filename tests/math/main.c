#include "suite.h"

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_within_bounds_and_match_interp),
        cmocka_unit_test(special_values_follow_ieee),
        cmocka_unit_test(representable_results_are_exact),
        cmocka_unit_test(literal_and_uniform_arguments_give_the_same_bits),
        cmocka_unit_test(fast_math_is_close),
        cmocka_unit_test(half_conversions_round_to_even),
        cmocka_unit_test(philox_gives_the_published_answers),
    };
    int status = TEST_ON_EVERY_DEVICE("math", tests);
    mpfr_free_cache();
    return status;
}
