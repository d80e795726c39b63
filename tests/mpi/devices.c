// Which device a rank takes, on a pretended back end called "several".
#include "cases.h"

#include <sched.h>
#include <stdio.h>

static uint32_t listed, gpus, last_index;
static weft_device *pretended;
static bool has_two_nodes, looked_for_best;

// NOLINTBEGIN(readability-identifier-naming)
uint32_t __real_weft_context_device_count(weft_context *context, const char *backend, weft_error **error);
uint32_t __wrap_weft_context_device_count(weft_context *context, const char *backend, weft_error **error) {
    return strcmp(backend, "several") != 0 ? __real_weft_context_device_count(context, backend, error) : listed;
}

weft_device *__real_weft_device_create(weft_context *context, const weft_device_desc *desc, weft_error **error);
weft_device *__wrap_weft_device_create(weft_context *context, const weft_device_desc *desc, weft_error **error) {
    looked_for_best |= !desc->name;
    if (!desc->name) return __real_weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), error);
    if (strncmp(desc->name, "several", 7) != 0) return __real_weft_device_create(context, desc, error);
    last_index = desc->name[7] ? (uint32_t)(desc->name[8] - '0') : desc->device_index;
    return pretended = __real_weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), error);
}

uint64_t __real_weft_device_query(const weft_device *device, weft_device_key key);
uint64_t __wrap_weft_device_query(const weft_device *device, weft_device_key key) {
    return device == pretended && key == WEFT_CAP_GPU ? last_index < gpus : __real_weft_device_query(device, key);
}

int __real_MPI_Get_processor_name(char *name, int *length);
int __wrap_MPI_Get_processor_name(char *name, int *length) {
    if (!has_two_nodes) return __real_MPI_Get_processor_name(name, length);
    *length = snprintf(name, MPI_MAX_PROCESSOR_NAME, "node%d", world_rank % 2);
    return MPI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)

static uint64_t open_and_query(const weft_device_desc *desc, weft_device_key key) {
    weft_error *error = NULL;
    weft_mpi_team *team = weft_mpi_team_create(MPI_COMM_WORLD, NULL, desc, &error);
    CHECK_OK(error);
    uint64_t answer = weft_device_query(weft_mpi_device(team), key);
    weft_mpi_team_release(team);
    pretended = NULL;
    return answer;
}

void ranks_take_devices_in_turn(void) {
    static const struct {
        const char *name;
        uint32_t first, listed, gpus, taken[RANKS];
    } trials[] = {
        {"several", 0, 8, 8, {0, 1, 2, 3}}, {"several", 0, 3, 3, {0, 1, 2, 0}}, {"several", 1, 3, 3, {1, 2, 1, 2}},
        {"several", 0, 4, 2, {0, 1, 0, 1}}, {"several", 0, 2, 0, {0, 0, 0, 0}}, {"several:2", 0, 4, 4, {2, 2, 2, 2}},
    };
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        listed = trials[i].listed;
        gpus = trials[i].gpus;
        open_and_query(WEFT_DEVICE_DESC(.name = trials[i].name, .device_index = trials[i].first), WEFT_CAP_GPU);
        CHECK(last_index == trials[i].taken[world_rank]);
    }
}

void each_node_deals_its_own_devices(void) {
    has_two_nodes = true;
    listed = gpus = 4;
    open_and_query(WEFT_DEVICE_DESC(.name = "several"), WEFT_CAP_GPU);
    CHECK(last_index == (uint32_t)world_rank / 2);

    const char *setting = getenv("WEFT_DEVICE");
    CHECK(setting);
    char *device = strdup(setting);
    unsetenv("WEFT_DEVICE");
    looked_for_best = false;
    CHECK(open_and_query(NULL, WEFT_CAP_COMPUTE_UNITS) > 0);
    CHECK(looked_for_best == (world_rank < 2));
    setenv("WEFT_DEVICE", device, 1);
    free(device);
    has_two_nodes = false;
}

// The ranks are started unbound, so each may run on the same cores.
void ranks_share_the_cores(void) {
    cpu_set_t cores;
    CHECK(!sched_getaffinity(0, sizeof cores, &cores));
    uint64_t share = CPU_COUNT(&cores) < RANKS ? 1 : CPU_COUNT(&cores) / RANKS;
    CHECK(open_and_query(WEFT_DEVICE_DESC(.name = "interp"), WEFT_CAP_COMPUTE_UNITS) == share);
    CHECK(open_and_query(WEFT_DEVICE_DESC(.name = "interp", .thread_count = 3), WEFT_CAP_COMPUTE_UNITS) == 3);
}
