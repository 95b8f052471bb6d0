// The templates that most tests need. BAYESLIN_INSTANCE declares them or defines them.
#pragma once

namespace bayeslin::detail {

BAYESLIN_INSTANCE bool squared_norms(const TriangularMap<double>&, Block<double>&, RowOutput<double>,
                                     RowOutput<double>);
BAYESLIN_INSTANCE bool squared_norms(const TriangularMap<float>&, Block<float>&, RowOutput<float>, RowOutput<float>);
BAYESLIN_INSTANCE class MatrixReader<double, false>;
BAYESLIN_INSTANCE class MatrixReader<double, true>;
BAYESLIN_INSTANCE void read_rows(const Strided<double>&, Index, Block<double>&);

}  // namespace bayeslin::detail
