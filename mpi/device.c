// Which device a rank takes, and how many of its node's cores.
#include "team.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

// What a rank tells the others. MPI_Comm_split_type() would find the node too, but it spins while it waits.
typedef struct introduction {
    int64_t node; // a digest of its name
    cpu_set_t cores;
    char backend[24];
} introduction;

typedef struct node {
    uint32_t leader, turn; // the node's first rank, and how many of its ranks come before this one
    uint32_t thread_count; // 0 for a rank that may keep all its cores, as when it is bound to some of its own
} node;

static introduction introduce(void) {
    introduction mine = {0};
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length;
    MPI_Get_processor_name(name, &length);
    mine.node = weft__mpi_digest(name);
    if (sched_getaffinity(0, sizeof mine.cores, &mine.cores)) CPU_ZERO(&mine.cores);
    return mine;
}

static node find_node(const weft_mpi_team *team, const introduction *all) {
    const introduction *mine = &all[team->rank];
    node found = {0};
    cpu_set_t cores = mine->cores;
    int count = 1;
    found.leader = team->rank;
    for (uint32_t rank = 0; rank < team->rank_count; rank++) {
        if (rank == team->rank || all[rank].node != mine->node) continue;
        if (rank < found.leader) found.leader = rank;
        found.turn += rank < team->rank;
        count++;
        CPU_OR(&cores, &cores, &all[rank].cores);
    }
    int share = CPU_COUNT(&cores) > count ? CPU_COUNT(&cores) / count : 1;
    if (share < CPU_COUNT(&mine->cores)) found.thread_count = share;
    return found;
}

static bool is_gpu(weft_context *context, weft_device_desc desc, uint32_t index) {
    desc.device_index = index;
    weft_device *device = weft_device_create(context, &desc, NULL);
    bool answer = device && weft_device_query(device, WEFT_CAP_GPU);
    weft_device_release(device);
    return answer;
}

static weft_device *open_in_turn(weft__mpi_call *call, weft_context *context, weft_device_desc desc, uint32_t turn) {
    if (!desc.name || strchr(desc.name, ':')) return weft_device_create(context, &desc, &call->cause);
    uint32_t count = weft_context_device_count(context, desc.name, &call->cause), first = desc.device_index;
    if (first < count) desc.device_index += turn % (count - first);
    weft_device *device = weft_device_create(context, &desc, &call->cause);
    if (!device || desc.device_index == first || weft_device_query(device, WEFT_CAP_GPU)) return device;

    // A back end may list software devices after its GPUs, and those are passed over.
    weft_device_release(device);
    for (count = desc.device_index; count > first + 1 && !is_gpu(context, desc, count - 1);) count--;
    desc.device_index = first + turn % (count - first);
    return weft_device_create(context, &desc, &call->cause);
}

static weft_device *open_on_node(weft__mpi_call *call, weft_context *context, weft_device_desc desc,
                                 introduction *all) {
    introduction mine = introduce();
    if (!weft__mpi_collect(call, &mine, all, sizeof mine)) return NULL;
    node here = find_node(call->team, all);
    if (!desc.thread_count && !setting("WEFT_THREADS")) desc.thread_count = here.thread_count;
    if (!desc.name) desc.name = setting("WEFT_DEVICE");

    // Only the leader looks for the best back end, or every rank would start on the first GPU.
    bool follows = here.turn > 0 && !desc.name;
    weft_device *device = follows ? NULL : open_in_turn(call, context, desc, here.turn);
    if (device) snprintf(mine.backend, sizeof mine.backend, "%s", weft_device_backend(device));
    if (!weft__mpi_agree(call, NULL) || !weft__mpi_collect(call, &mine, all, sizeof mine) || !follows) return device;
    desc.name = all[here.leader].backend;
    return open_in_turn(call, context, desc, here.turn);
}

weft_device *weft__mpi_open_device(weft__mpi_call *call, weft_context *context, const weft_device_desc *desc) {
    weft_device_desc local;
    size_t first_size = offsetof(weft_device_desc, portable_tracer) + sizeof local.portable_tracer;
    weft__mpi_read_desc(call, &local, sizeof local, first_size, desc, "weft_device_desc");
    local.struct_size = sizeof local;
    introduction *all = weft__mpi_allocate(call, call->team->rank_count, sizeof *all);
    weft_context *own = context ? NULL : weft_context_create(NULL, &call->cause);
    weft_device *device =
        weft__mpi_agree(call, NULL) && all ? open_on_node(call, own ? own : context, local, all) : NULL;
    weft_context_release(own);
    free(all);
    return device;
}
