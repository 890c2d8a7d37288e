// Draws by subdivision (see mandelbrot.hpp), and compares with computing every pixel. A filament
// thinner than a pixel can cross a border unseen. With an argument, it writes that PGM file.
#include "mandelbrot.hpp"

#include <cstdio>
#include <fstream>

#include "plait/patterns/loop.hpp"

int main(int argc, char** argv) {
  const mandelbrot::Scene scene{512, 100, 16};
  plait::Context ctx;
  auto picture = ctx.array<int>({scene.side, scene.side}),
       flat = ctx.array<int>({scene.side, scene.side});
  mandelbrot::draw(ctx, scene, picture);
  // On the same device, since the last bit of a float decides some pixels.
  plait::for_each<2>(
      ctx, "every pixel", flat.box(),
      [scene] PLAIT_HD(plait::Index x, plait::Index y, mandelbrot::Picture to) {
        to(x, y) = scene.rounds_at(x, y);
      },
      flat.write());

  const auto drawn = ctx.access(picture.read()), computed = ctx.access(flat.read());
  int different = 0;
  for (plait::Index i = 0; i < drawn.size(); ++i) different += drawn[i] != computed[i] ? 1 : 0;
  std::printf("%d of %d pixels differ from computing each\n", different, scene.side * scene.side);
  if (argc < 2) return 0;
  std::ofstream file(argv[1]);
  file << "P2 " << scene.side << ' ' << scene.side << ' ' << scene.most_rounds << '\n';
  for (plait::Index i = 0; i < drawn.size(); ++i) file << drawn[i] << '\n';
}
