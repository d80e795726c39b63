// more.weft in plain CUDA, line for line. kernels.cu includes it.

__global__ void stencil(int n, const float *in, float *out) {
    int x = ID(x), y = ID(y), z = ID(z);
    if (x >= n || y >= n || z >= n) return;
    int i = (z * n + y) * n + x;
    if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1)
        out[i] = in[i];
    else
        out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
}

__global__ void spmv(int n, const int *starts, const int *columns, const float *values, const float *x, float *out) {
    int row = ID(x);
    if (row >= n) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    out[row] = sum;
}

__global__ void kmeans(int n, int clusters, const float *points, const float *centres, int *out) {
    int i = ID(x);
    if (i >= n) return;
    float point[FEATURES];
    for (int f = 0; f < FEATURES; f++) point[f] = points[i * FEATURES + f];
    int best = 0;
    float least = 1e30f;
    for (int c = 0; c < clusters; c++) {
        float sum = 0;
        for (int f = 0; f < FEATURES; f++) {
            float d = point[f] - centres[c * FEATURES + f];
            sum += d * d;
        }
        if (sum < least) {
            least = sum;
            best = c;
        }
    }
    out[i] = best;
}

__device__ float length(float x, float y) { return sqrtf(x * x + y * y); }
__device__ float length(float x, float y, float z) { return sqrtf(x * x + y * y + z * z); }

__device__ float scene(float x, float y, float z) {
    float ball = length(x - 2 * floorf(x * 0.5f) - 1, y - 0.4f, z - 2 * floorf(z * 0.5f) - 1) - 0.4f;
    float ring = length(length(x, y - 1.2f) - 1, z - 4) - 0.2f;
    return fminf(y, fminf(ball, ring));
}

__global__ void raymarch(int n, int steps, float *out) {
    int x = ID(x), y = ID(y);
    if (x >= n || y >= n) return;
    float u = x * (2.0f / n) - 1, v = 0.6f - y * (2.0f / n), scale = 1 / length(u, v, 1.5f);
    float rx = u * scale, ry = v * scale, rz = 1.5f * scale, t = 0, shade = 0;
    for (int i = 0; i < steps && t < 30; i++) {
        float px = 0.3f + rx * t, py = 1.5f + ry * t, pz = rz * t;
        float d = scene(px, py, pz);
        if (d < 0.002f) {
            float lit = (scene(px + 0.006f, py + 0.0064f, pz - 0.0048f) - d) * 100;
            shade = (0.1f + fmaxf(lit, 0.0f)) / (1 + 0.05f * t);
            break;
        }
        t += d;
    }
    out[y * n + x] = shade;
}

__global__ void transpose(int n, const float *in, float *out) {
    int x = ID(x), y = ID(y);
    if (x >= n || y >= n) return;
    out[x * n + y] = in[y * n + x];
}

__global__ void hash(unsigned n, int rounds, const unsigned *keys, unsigned *out) {
    unsigned i = ID(x);
    if (i >= n) return;
    unsigned h = keys[i];
    for (int r = 0; r < rounds; r++) {
        h += 0x9E3779B9u;
        h = (h ^ (h >> 16)) * 0x85EBCA6Bu;
        h = (h ^ (h >> 13)) * 0xC2B2AE35u;
        h ^= h >> 16;
    }
    out[i] = h;
}

struct Particle {
    float x, y, z, vx, vy, vz, charge, age;
};

__global__ void particles(unsigned n, float dt, Particle *all) {
    unsigned i = ID(x);
    if (i >= n) return;
    Particle p = all[i];
    p.vx += p.charge * dt;
    p.vy -= 9.81f * dt;
    p.vz -= p.z * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    if (p.y < 0) {
        p.y = -p.y;
        p.vy = -p.vy;
    }
    p.age += dt;
    all[i] = p;
}

__global__ void sobel(int n, const unsigned char *in, unsigned char *out) {
    int x = ID(x), y = ID(y);
    if (x >= n || y >= n) return;
    int i = y * n + x, edge = 0;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
        int gx = in[i - n + 1] + 2 * in[i + 1] + in[i + n + 1] - in[i - n - 1] - 2 * in[i - 1] - in[i + n - 1];
        int gy = in[i + n - 1] + 2 * in[i + n] + in[i + n + 1] - in[i - n - 1] - 2 * in[i - n] - in[i - n + 1];
        edge = min((abs(gx) + abs(gy)) >> 2, 255);
    }
    out[i] = edge;
}
