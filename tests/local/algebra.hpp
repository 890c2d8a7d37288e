// Textbook linear algebra in double, sharing nothing with the library.
#pragma once

#include "local/volume.hpp"

namespace plait::test {

double dot(const Row& a, const Row& b);
double mean(const Row& row);
/// Adds `factor` times `from` to `to`.
void add(Row& to, double factor, const Row& from);
Row centred(Row row);
Row unit(Row row);
double pearson(const Row& a, const Row& b);

Rows transposed(const Rows& rows);
/// The dot products of every two rows.
Rows gram(const Rows& rows);

/// Jacobi's rotations, until the rows are orthogonal. Each is then a right singular vector times
/// its singular value, the largest first. The rows must be independent.
Rows orthogonalised(Rows matrix);

/// A solution for each of `sides`, by Gaussian elimination. The matrix is positive definite.
Rows solve(Rows matrix, const Rows& sides);

/// Z-scores each series within each run.
Volume scaled_within_runs(Volume volume, const Design& design);

}  // namespace plait::test
