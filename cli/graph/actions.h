// What `weft graph` does with a graph that has been loaded.
#ifndef WEFT_CLI_GRAPH_ACTIONS_H
#define WEFT_CLI_GRAPH_ACTIONS_H

#include "graph/load.h"

bool show_description(const graph_file *file);
bool show_stats(const graph_file *file);
bool show_dot(const graph_file *file);
bool show_plan(const graph_file *file);

bool run_graph(graph_file *file);

#endif
