// The inner loops use pointers, which keeps them quick in unoptimised builds.
#include "local/algebra.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace plait::test {
namespace {

void rotate(Row& first, Row& second, double cosine, double sine) {
  double* b = second.data();
  for (double *a = first.data(), *end = a + first.size(); a != end; ++a, ++b) {
    const double x = *a, y = *b;
    *a = cosine * x - sine * y;
    *b = sine * x + cosine * y;
  }
}

}  // namespace

double dot(const Row& a, const Row& b) {
  double sum = 0;
  for (const double *x = a.data(), *y = b.data(), *end = x + a.size(); x != end;)
    sum += *x++ * *y++;
  return sum;
}

double mean(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0) / row.size(); }

void add(Row& to, double factor, const Row& from) {
  const double* y = from.data();
  for (double *x = to.data(), *end = x + to.size(); x != end;) *x++ += factor * *y++;
}

Row centred(Row row) {
  add(row, -mean(row), Row(row.size(), 1));
  return row;
}

Row unit(Row row) {
  const double length = std::sqrt(dot(row, row));
  for (double& value : row) value /= length;
  return row;
}

double pearson(const Row& a, const Row& b) { return dot(unit(centred(a)), unit(centred(b))); }

Rows transposed(const Rows& rows) {
  Rows columns(rows[0].size(), Row(rows.size()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) columns[j][i] = rows[i][j];
  }
  return columns;
}

Rows gram(const Rows& rows) {
  Rows products(rows.size(), Row(rows.size()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) products[i][j] = products[j][i] = dot(rows[i], rows[j]);
  }
  return products;
}

Rows orthogonalised(Rows matrix) {
  const std::size_t size = matrix.size();
  Row squares(size);
  for (bool rotated = true; rotated;) {
    rotated = false;
    for (std::size_t p = 0; p < size; ++p) squares[p] = dot(matrix[p], matrix[p]);
    for (std::size_t p = 0; p < size; ++p) {
      for (std::size_t q = p + 1; q < size; ++q) {
        const double shared = dot(matrix[p], matrix[q]);
        if (shared * shared <= 1e-14 * std::abs(squares[p] * squares[q])) continue;
        const double angle = std::atan2(-2 * shared, squares[p] - squares[q]) / 2;
        rotate(matrix[p], matrix[q], std::cos(angle), std::sin(angle));
        const double sum = squares[p] + squares[q];
        const double gap = std::hypot(2 * shared, squares[p] - squares[q]);
        squares[p] = (sum + gap) / 2, squares[q] = (sum - gap) / 2;
        rotated = true;
      }
    }
  }
  std::ranges::sort(matrix, std::greater{}, [](const Row& row) { return dot(row, row); });
  return matrix;
}

Rows solve(Rows matrix, const Rows& sides) {
  const Index size = std::ssize(matrix);
  Rows right = transposed(sides);
  for (Index pivot = 0; pivot < size; ++pivot) {
    for (Index i = pivot + 1; i < size; ++i) {
      const double factor = -matrix[i][pivot] / matrix[pivot][pivot];
      add(matrix[i], factor, matrix[pivot]);
      add(right[i], factor, right[pivot]);
    }
  }
  for (Index i = size - 1; i >= 0; --i) {
    for (Index j = i + 1; j < size; ++j) add(right[i], -matrix[i][j], right[j]);
    for (double& value : right[i]) value /= matrix[i][i];
  }
  return transposed(right);
}

Volume scaled_within_runs(Volume volume, const Design& design) {
  for (Row& row : volume.series) {
    for (int run = 0; run < std::ssize(design.runs); ++run) {
      Row own;
      for (std::size_t t = 0; t < row.size(); ++t) {
        if (design.run_of[t] == run) own.push_back(row[t]);
      }
      own = centred(own);
      const double deviation = std::sqrt(dot(own, own) / own.size());
      for (std::size_t t = 0, i = 0; t < row.size(); ++t) {
        if (design.run_of[t] == run) row[t] = deviation == 0 ? 0 : own[i++] / deviation;
      }
    }
  }
  return volume;
}

}  // namespace plait::test
