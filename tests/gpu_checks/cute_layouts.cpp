// Prints CuTe's layouts and descriptors, a line of integers for each name. It runs on the host.
// The test that compiles it writes the calls, in requests.inc.

#include <cstdint>
#include <cstdio>
#include <cuda_runtime_api.h>
#include <cute/arch/util.hpp>

// CuTe has no shared-memory addresses on the host, so they are counted from this array.
alignas(1024) static uint8_t shared[1 << 16];
namespace cute {
inline uint32_t host_address(void const* pointer) { return (uint8_t const*)pointer - shared; }
}
#define cast_smem_ptr_to_uint host_address

#include <cute/tensor.hpp>
#include <cute/atom/mma_atom.hpp>
#include <cute/atom/mma_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm120_sparse.hpp>
#include <cute/atom/mma_traits_sm90_gmma_sparse.hpp>

using namespace cute;
using namespace cutlass::detail;
constexpr auto K_MAJOR = UMMA::Major::K;

// A layout's values, with its second mode running fastest.
template <class Layout>
void table(char const* name, char const* part, Layout layout) {
  printf("%s %s:", name, part);
  for (int i = 0; i < size<0>(layout); ++i)
    for (int j = 0; j < size<1>(layout); ++j) printf(" %d", int(layout(i, j)));
  printf("\n");
}

template <class Atom>
void fragments(char const* name) {
  using Traits = MMA_Traits<Atom>;
  table(name, "lanes", make_layout(typename Traits::ThrID{}, Layout<_1>{}));
  table(name, "A", typename Traits::ALayout{});
  table(name, "B", typename Traits::BLayout{});
  table(name, "C", typename Traits::CLayout{});
}

template <class Atom>
void scaled_fragments(char const* name) {
  fragments<Atom>(name);
  table(name, "scale_a", typename MMA_Traits<Atom>::SFALayout{});
  table(name, "scale_b", typename MMA_Traits<Atom>::SFBLayout{});
}

// A tile of 128 bytes a row, 2048 bytes into shared memory, and the descriptors of its four steps.
template <class Atom, int Rows>
void shared_tile(char const* name) {
  auto layout = tile_to_shape(Atom{}, Shape<Int<Rows>, _128>{});
  auto tile = make_tensor(make_smem_ptr(shared + 2048), layout);
  printf("%s offsets:", name);
  for (int row = 0; row < Rows; ++row)
    for (int byte = 0; byte < 128; ++byte) printf(" %d", int(&tile(row, byte) - shared - 2048));
  auto steps = zipped_divide(tile, Shape<Int<Rows>, _32>{});
  auto wgmma = make_tensor<GMMA::smem_desc<GMMA::Major::K>>(steps);
  auto tcgen05 = make_tensor<UMMA::smem_desc<K_MAJOR>>(steps);
  printf("\n%s wgmma:", name);
  for (int step = 0; step < 4; ++step) printf(" %lu", uint64_t(wgmma(0, step)));
  printf("\n%s tcgen05:", name);
  for (int step = 0; step < 4; ++step) printf(" %lu", uint64_t(tcgen05(0, step)));
  printf("\n");
}

// Addresses in tensor memory are counted in elements: a lane is 65536 words.
template <class Fragment, int M, int N>
void accumulator(char const* name) {
  auto tensor = Fragment::make(Shape<Shape<Int<M>, Int<N>>, _1, _1>{});
  table(name, "tensor", layout<0>(tensor.layout()));
}

template <class Fragment, int Rows, int Block, int Count>
void scales(char const* name) {
  auto tensor = Fragment::make(Shape<Shape<Int<Rows>, Shape<Int<Block>, Int<Count>>>, _1, _1>{});
  table(name, "tensor", layout<0>(tensor.layout()));
}

// Which elements of A, B and C each block of a pair holds.
template <class Atom>
void halves(char const* name) {
  table(name, "A", typename MMA_Traits<Atom>::ALayout{});
  table(name, "B", typename MMA_Traits<Atom>::BLayout{});
  table(name, "C", typename MMA_Traits<Atom>::CLayout{});
}

// The places of the indices of a sparse A: rows run fastest, then columns, then copies.
template <class Fragment, int M, int K>
void indices(char const* name) {
  auto tensor = Fragment::make(Shape<Shape<Int<M>, Int<K>>, _1, _1>{});
  table(name, "indices", make_layout(layout<0>(tensor.layout()), Layout<_1>{}));
}

// The bytes of sixteen narrow values: 3, 10, 17 and so on, cut to their width.
template <int Bits>
void narrow_values(char const* name) {
  uint8_t bytes[16] = {};
  subbyte_iterator<uint_bit_t<Bits>> values(bytes);
  for (int k = 0; k < 16; ++k) values[k] = uint_bit_t<Bits>((3 + 7 * k) % (1 << Bits));
  printf("%s bytes:", name);
  for (uint8_t byte : bytes) printf(" %d", byte);
  printf("\n");
}

void descriptor(char const* name, uint32_t word) { printf("%s descriptor: %u\n", name, word); }

int main() {
#include "requests.inc"
}
