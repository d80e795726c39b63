// Cases that run on four ranks. A failed check ends the job, since the ranks would be out of step after it.
#ifndef WEFT_TESTS_MPI_CASES_H
#define WEFT_TESTS_MPI_CASES_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <weft/mpi.h>

enum { RANKS = 4 };

#define COUNT_OF(items) (sizeof(items) / sizeof *(items))
#define CHECK(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define CHECK_OK(error) (!(error) ? (void)0 : give_up(__FILE__, __LINE__, weft_error_message(error)))
#define CHECK_FAILED(error, status, text) check_failed(__FILE__, __LINE__, &(error), status, text)

_Noreturn void give_up(const char *file, int line, const char *what);

// Releases the error.
void check_failed(const char *file, int line, weft_error **error, weft_status status, const char *text);

// Zeroed, and never NULL.
void *allocate(size_t count, size_t size);

// The same on every rank.
uint32_t noise(uint64_t seed);

// This process's teams on the device under test, with WEFT_DEVICE: of 4 ranks, of 2, and of 3 or 1.
extern weft_mpi_team *teams[3];
extern int world_rank;

// On interp, which opens at once.
weft_mpi_team *fresh_team(void);

// The library's allocation of this number, counted from 1, fails. 0: none.
extern int failing_allocation;

#define CASES(CASE)                                                                                                    \
    CASE(float_sums_follow_the_fixed_tree)                                                                             \
    CASE(reductions_equal_one_devices)                                                                                 \
    CASE(reductions_keep_special_values)                                                                               \
    CASE(rows_scatter_and_gather)                                                                                      \
    CASE(halos_hold_their_owners_cells)                                                                                \
    CASE(ranks_take_devices_in_turn)                                                                                   \
    CASE(each_node_deals_its_own_devices)                                                                              \
    CASE(ranks_share_the_cores)                                                                                        \
    CASE(plain_errors_reach_every_call)                                                                                \
    CASE(kernel_failures_reach_every_rank)                                                                             \
    CASE(ranks_that_disagree_fail)                                                                                     \
    CASE(bad_arguments_on_one_rank_fail_all)                                                                           \
    CASE(bad_grids_are_refused)                                                                                        \
    CASE(failed_allocations_fail_all)                                                                                  \
    CASE(bad_teams_are_refused)

#define DECLARE(name) void name(void);
CASES(DECLARE)
#undef DECLARE

void team_needs_mpi_to_run(void);
void finalize_stands_in_for_release(void); // calls MPI_Finalize()

#endif
