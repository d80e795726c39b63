"""Heat spreads over a plate: a kernel on NumPy arrays, a graph of two steps, and lazy reductions.

The same calls run on a GPU if the two arrays are PyTorch's or CuPy's.
"""

import numpy as np

import weft

SIDE = 64

diffuse = weft.Kernel("""
    kernel void diffuse(float rate, const float *from, float *to) {
        int2 size = int2(dispatch_size().xy), at = int2(dispatch_id().xy);
        int2 low = max(at - 1, 0), high = min(at + 1, size - 1);
        int row = at.y * size.x;
        float around = from[row + low.x] + from[row + high.x];
        around += from[low.y * size.x + at.x] + from[high.y * size.x + at.x];
        to[row + at.x] = from[row + at.x] + rate * (around - 4 * from[row + at.x]);
    }""")


def main() -> None:
    plate = np.zeros((SIDE, SIDE), np.float32)
    plate[24:40, 24:40] = 100

    spare = np.empty_like(plate)
    for _ in range(50):
        diffuse(0.2, plate, spare, size=(SIDE, SIDE))
        diffuse(0.2, spare, plate, size=(SIDE, SIDE))

    graph = weft.Graph()
    between = graph.scratch(plate.shape)
    graph.add(diffuse, 0.2, plate, between, size=(SIDE, SIDE))
    graph.add(diffuse, 0.2, between, plate, size=(SIDE, SIDE))
    two_steps = graph.compile()
    for _ in range(50):
        two_steps()

    heat = weft.from_dlpack(plate.reshape(-1))
    print(f"hottest {float(heat.max()):.2f}, mean {float(heat.mean()):.2f}")


if __name__ == "__main__":
    main()
