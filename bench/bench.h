// What the parts of the benchmark share.
#ifndef WEFT_BENCH_BENCH_H
#define WEFT_BENCH_BENCH_H

#include "peers/peer.h"

#include <weft/weft.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// ---- main.c ----

enum { MAX_CHOSEN = 64 };

typedef struct options {
    bool quick;                   // small sizes, to check the benchmark itself: no target is judged
    bool brief;                   // full sizes, but few rounds and only the peer that the targets refer to
    const char *device;           // NULL: each
    const char *json;             // where to write the figures, or NULL
    const char *only[MAX_CHOSEN]; // names of workloads, their sets and sections; with none, all
    size_t only_count;
} options;

bool is_chosen(const options *chosen, const char *name);

// ---- workloads.c ----

enum { MAX_VALUES = 4, MAX_INPUTS = 4 };

// An array of 32-bit words.
typedef struct contents {
    size_t count;
    float low, high;                   // floats, random in this range; or else
    uint32_t (*word)(size_t i, int n); // what each word is, at size `n`
    bool patterned;                    // `word` depends on where it stands, so no part can repeat another
} contents;

// A workload at one size. Its kernel takes the values, then the inputs, then the output.
typedef struct problem {
    weft_grid grid;
    weft_arg values[MAX_VALUES]; // up to the first of no kind
    contents inputs[MAX_INPUTS]; // up to the first that is empty
    contents output;             // only its count matters, unless the kernel `updates` it
    bool updates;
    bool integers; // the output is compared word for word
} problem;

typedef struct workload {
    const char *name; // also of its kernel
    const char *set;  // its kernel is in bench/workloads/SET.weft
    problem (*describe)(int n);
    int cpu_size, gpu_size, quick_size;
    double tolerance; // between Weft's result and a peer's, as a share of the element's size plus the mean size
    double outliers;  // the share of elements that may differ by more
    double cpu_target, gpu_target; // Weft's speed, as a multiple of the first peer's; 0: it is only reported
} workload;

extern const workload workloads[];
extern const size_t workload_count;

const workload *find_workload(const char *name); // or NULL
int size_for(const options *chosen, const workload *w, weft_device *device);

// The first `count` words of array number `index`. Release them with free().
float *generate(const contents *what, size_t index, int n, size_t count);

// ---- measure.c ----

double milliseconds(void);
double processor_milliseconds(void); // that all threads of this process have used

// Both sort `samples`.
double least(double *samples, size_t count);
double median(double *samples, size_t count);

// Returns once no thread of this process is spinning, so that one contender's pool takes nothing from the next.
void settle(void);

// ---- memory.c ----

void *allocate_zeros(size_t count, size_t size); // release it with free()
weft_buffer *make_buffer(weft_device *device, size_t size, const void *data);

// ---- process.c ----

// Yields whether it succeeded, and the last line that it printed or else why it failed. `arguments` ends with NULL.
bool run_program(const char *const *arguments, char *last_line, size_t size);

const char *python_program(void); // $PYTHON, or else that of build/venv

typedef struct temporary_folder {
    char path[32];
} temporary_folder;

temporary_folder make_folder(void);
void remove_folder(const temporary_folder *folder);

// ---- report.c ----

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check(const weft_error *error); // dies of it

// Each is counted for the last line. The judges end a line of a table with the target and whether `value` meets it:
// judge() a time, which may be at most `target`, and judge_speed() a multiple of a peer's speed, which may be no less.
void judge(const options *chosen, double value, double target, const char *unit);
void judge_speed(const options *chosen, double speed, double target);
void judge_rate(const options *chosen, double rate, double target, const char *unit); // likewise
void report_skip(const char *what, const char *reason);
void report_wrong(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Keeps a figure for --json, as a cell of the current section's table. A column's name ends with its unit: "Weft, ms".
// A verdict goes into the row that was recorded last.
void record(const char *row, const char *column, double value);
void record_time(const char *row, const char *who, double time); // in the column "WHO, ms"
void record_text(const char *row, const char *column, const char *text);
void record_into(const char *path);
void begin_section(const char *backend, const char *name);

// Yields the exit status: a wrong result fails, and a missed target does not.
int report_totals(void);

// ---- Sections ----

// The first peer is the one that the targets refer to.
void measure_throughput(const options *chosen, weft_device *device, const peer *peers, size_t peer_count);

// What this program does when it starts itself as `weft-bench --cache-hit FOLDER`. Yields the exit status.
#define CACHE_HIT_FLAG "--cache-hit"
int print_cache_hit(const char *folder);

#define SECTION(name, function, where) void function(const options *chosen, weft_device *device, const peer *cuda);
#include "sections.def"
#undef SECTION

#endif
