// `weft graph`.
#include "commands.h"
#include "graph/actions.h"

bool command_graph(const options *given) {
    if (!given->run && (given->outs.count || given->repeat))
        return FAIL_USAGE("%s needs --run", given->repeat ? "--repeat" : "--out");
    bool needs_nodes = given->stats || given->plan || given->run;
    graph_file file;
    bool done = graph_file_load(given, &file);
    if (done && needs_nodes && weft_graph_is_empty(file.graph))
        done = FAIL("%s: the graph is empty: it has no nodes", given->operand);
    done = done && (needs_nodes || given->dot || show_description(&file)) && (!given->stats || show_stats(&file)) &&
           (!given->dot || show_dot(&file)) && (!given->plan || show_plan(&file)) && (!given->run || run_graph(&file));
    graph_file_release(&file);
    return done;
}
