// A user's program, in what C and C++ share. It prints the library's version and a kernel's result.
#include <stdio.h>
#include <string.h>
#include <weft/weft.h>
#ifdef USES_MPI
#include <weft/mpi.h>
#endif

int main(void) {
    weft_error *error = NULL;
    int numbers[] = {1, 2, 3, 4};

    weft_kernel_desc kernel_desc;
    memset(&kernel_desc, 0, sizeof kernel_desc);
    kernel_desc.struct_size = sizeof kernel_desc;
    kernel_desc.source = "kernel void square(int *x) { x[dispatch_id().x] *= x[dispatch_id().x]; }";
    weft_buffer_desc buffer_desc;
    memset(&buffer_desc, 0, sizeof buffer_desc);
    buffer_desc.struct_size = sizeof buffer_desc;
    buffer_desc.size = sizeof numbers;
    buffer_desc.data = numbers;

    weft_device *device = weft_device_open(NULL, &error);
    weft_kernel *square = weft_kernel_compile(device, &kernel_desc, &error);
    weft_grid grid = {1, 0, {4, 1, 1}};
    weft_arg arg = {WEFT_ARG_BUFFER, 0, {0}};
    arg.as.buffer = weft_buffer_create(device, &buffer_desc, &error);
    weft_dispatch(weft_device_stream(device), square, &grid, 1, &arg, &error);
    weft_buffer_read(arg.as.buffer, 0, numbers, sizeof numbers, &error);
    printf("%s: %d %d %d %d%s\n", weft_version(), numbers[0], numbers[1], numbers[2], numbers[3],
           weft_error_message(error));

#ifdef USES_MPI
    // This calls into both libraries without starting a job.
    weft_mpi_team_create(MPI_COMM_WORLD, NULL, NULL, &error);
    puts(weft_error_message(error));
#endif

    weft_buffer_release(arg.as.buffer);
    weft_kernel_release(square);
    weft_device_release(device);
    weft_error_release(error);
    return 0;
}
