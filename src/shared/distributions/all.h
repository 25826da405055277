// Every family, for the host, which compiles them all at once.
#ifndef GA_SHARED_DISTRIBUTIONS_ALL_H
#define GA_SHARED_DISTRIBUTIONS_ALL_H

#include "shared/distributions/bessel.h"
#include "shared/distributions/beta.h"
#include "shared/distributions/binomial.h"
#include "shared/distributions/cauchy.h"
#include "shared/distributions/choose.h"
#include "shared/distributions/draws.h"
#include "shared/distributions/exponential.h"
#include "shared/distributions/gamma.h"
#include "shared/distributions/hypergeometric.h"
#include "shared/distributions/logistic.h"
#include "shared/distributions/negative_binomial.h"
#include "shared/distributions/normal.h"
#include "shared/distributions/poisson.h"
#include "shared/distributions/student.h"
#include "shared/distributions/uniform.h"

#endif
