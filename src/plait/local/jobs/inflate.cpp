#include "plait/local/jobs/inflate.hpp"

#include "plait/local/progress.hpp"

namespace plait::local {

void inflate(io::SeriesReader& file, SeriesStore& store, Context* ctx,
             const std::function<void(double share)>& progress) {
  const Index bytes = io::data_bytes(file.header());
  const bool in_place = store.whole() != nullptr;
  // One that is copied at once should still be in the cache.
  const Index inflated_piece = in_place ? 8 << 20 : ctx != nullptr ? 4 << 20 : 1 << 20;
  const Index capacity =
      in_place ? bytes : lesser(bytes, (ctx != nullptr ? 3 : 1) * inflated_piece);
  const HostBuffer passing(in_place ? 0 : capacity);
  std::byte* const memory = in_place ? store.whole() : passing.data();
  const Index pieces = ceil_div(bytes, inflated_piece);
  const auto piece = [&](Index number) {
    const Index offset = number * inflated_piece;
    return Range{offset % capacity, offset % capacity + lesser(inflated_piece, bytes - offset)};
  };
  const auto before = [&](Index number) { progress(static_cast<double>(number) / pieces); };
  const auto span_of = [](auto view) { return std::span(view.data(), view.size()); };
  if (ctx == nullptr) {
    for (Index number = 0; number < pieces; ++number) {
      before(number);
      const std::span values(memory + piece(number).begin, piece(number).size());
      file.read_next(values);
      if (!in_place) store.write(number * inflated_piece, values);
    }
  } else {
    const Array<std::byte> buffer = ctx->borrow(memory, capacity);
    Pipeline pipeline(*ctx, 4);
    pipeline.serial("inflate", [&](const Item& item) {
      return ctx->on_host(
          item.label, [&](auto to) { file.read_next(span_of(to)); },
          buffer.write(piece(item.number)));
    });
    if (!in_place) {
      pipeline.parallel("store", [&](const Item& item) {
        return ctx->on_host(
            item.label,
            [&, offset = item.number * inflated_piece](auto from) {
              store.write(offset, span_of(from));
            },
            buffer.read(piece(item.number)));
      });
    } else if (ctx->threads() > 1) {
      // Another thread takes the page faults, just ahead of the data that has really arrived.
      pipeline.parallel("touch", [&](const Item& item) {
        const auto touch = [](auto to) {
          for (Index i = 0; i < to.size(); i += 4096) to.data()[i] = {};
        };
        const Index ahead = item.number + 2;
        return ahead < pieces ? ctx->on_host(item.label, touch, buffer.write(piece(ahead)))
                              : Task{};
      });
    }
    run_items(pipeline, pieces, before);
  }
  file.finish();
}

}  // namespace plait::local
