// A program with device code of its own, which the emulator cannot run.
#include <cstdio>

__global__ void mark(int *flag) { *flag = 1; }

int main() {
    int *flag;
    cudaError_t allocated = cudaMalloc(&flag, sizeof *flag);
    mark<<<1, 1>>>(flag);
    printf("%s %s\n", cudaGetErrorName(allocated), cudaGetErrorName(cudaGetLastError()));
}
