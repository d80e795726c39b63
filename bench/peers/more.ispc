// more.weft in ISPC, with a range or a row per call. What is the same across a gang is `uniform`.

export void stencil(uniform int z, uniform int y, uniform int n, const uniform float a[], uniform float out[]) {
    foreach (x = 0 ... n) {
        int i = (z * n + y) * n + x;
        if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1)
            out[i] = a[i];
        else
            out[i] = .4f * a[i] + .1f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n]);
    }
}

export void spmv(uniform int begin, uniform int end, const uniform int starts[], const uniform int columns[],
                 const uniform float values[], const uniform float x[], uniform float out[]) {
    foreach (row = begin ... end) {
        float sum = 0;
        int last = starts[row + 1];
        for (int k = starts[row]; k < last; k++)
            sum += values[k] * x[columns[k]];
        out[row] = sum;
    }
}

#define FEATURES 8

export void kmeans(uniform int begin, uniform int end, uniform int clusters, const uniform float points[],
                   const uniform float centres[], uniform int out[]) {
    foreach (i = begin ... end) {
        float point[FEATURES];
        for (uniform int f = 0; f < FEATURES; f++)
            point[f] = points[i * FEATURES + f];
        int best = 0;
        float least = 1e30f;
        for (uniform int c = 0; c < clusters; c++) {
            float sum = 0;
            for (uniform int f = 0; f < FEATURES; f++) {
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
}

static inline float length(float x, float y) { return sqrt(x * x + y * y); }
static inline float length(float x, float y, float z) { return sqrt(x * x + y * y + z * z); }

static inline float scene(float x, float y, float z) {
    float ball = length(x - 2 * floor(x * .5f) - 1, y - .4f, z - 2 * floor(z * .5f) - 1) - .4f;
    float ring = length(length(x, y - 1.2f) - 1, z - 4) - .2f;
    return min(y, min(ball, ring));
}

export void raymarch(uniform int y, uniform int n, uniform int steps, uniform float out[]) {
    foreach (x = 0 ... n) {
        float u = x * (2.f / n) - 1, v = .6f - y * (2.f / n);
        float scale = 1 / length(u, v, 1.5f);
        float rx = u * scale, ry = v * scale, rz = 1.5f * scale, t = 0, shade = 0;
        for (int i = 0; i < steps && t < 30; i++) {
            float px = .3f + rx * t, py = 1.5f + ry * t, pz = rz * t;
            float d = scene(px, py, pz);
            if (d < .002f) {
                float lit = (scene(px + .006f, py + .0064f, pz - .0048f) - d) * 100;
                shade = (.1f + max(lit, 0.f)) / (1 + .05f * t);
                break;
            }
            t += d;
        }
        out[y * n + x] = shade;
    }
}

export void transpose(uniform int y, uniform int n, const uniform float a[], uniform float out[]) {
    foreach (x = 0 ... n)
        out[x * n + y] = a[y * n + x];
}

export void hash(uniform int begin, uniform int end, uniform int rounds, const uniform unsigned int keys[],
                 uniform unsigned int out[]) {
    foreach (i = begin ... end) {
        unsigned int h = keys[i];
        for (uniform int r = 0; r < rounds; r++) {
            h += 0x9E3779B9u;
            h = (h ^ (h >> 16)) * 0x85EBCA6Bu;
            h = (h ^ (h >> 13)) * 0xC2B2AE35u;
            h ^= h >> 16;
        }
        out[i] = h;
    }
}

struct Particle {
    float x, y, z, vx, vy, vz, charge, age;
};

export void particles(uniform int begin, uniform int end, uniform float dt, uniform Particle all_particles[]) {
    foreach (i = begin ... end) {
        Particle p = all_particles[i];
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
        all_particles[i] = p;
    }
}

// ISPC does not promote bytes as C does.
#define AT(offset) ((int)a[i + (offset)])

export void sobel(uniform int y, uniform int n, const uniform unsigned int8 a[], uniform unsigned int8 out[]) {
    foreach (x = 0 ... n) {
        int i = y * n + x, edge = 0;
        if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
            int gx = AT(-n + 1) + 2 * AT(1) + AT(n + 1) - AT(-n - 1) - 2 * AT(-1) - AT(n - 1);
            int gy = AT(n - 1) + 2 * AT(n) + AT(n + 1) - AT(-n - 1) - 2 * AT(-n) - AT(-n + 1);
            edge = min((abs(gx) + abs(gy)) >> 2, 255);
        }
        out[i] = edge;
    }
}
