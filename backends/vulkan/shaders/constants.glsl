// All that the float functions need to know of a precision. Each table is a polynomial, from its
// constant term on. A series is Taylor's, and a fit is over Chebyshev points.
//
//   kLn2High, kLn2Low  ln 2 in two parts. The first is short, so its product with an exponent is exact.
//   kExpLimit          Past this, e^x has overflowed or vanished.
//   kHalfSaturated     Past this, e^-2x is lost beside 1.
//   kSquareSwamps      Past this, 1 is lost beside x^2.
//   kExpSeries         (e^r - 1 - r - r^2 / 2) / r^3
//   kLogSeries         (2 atanh(s) / s - 2 - 2 s^2 / 3) / s^4, in s^2
//   kSinSeries         (sin(r) / r - 1) / r^2, in r^2
//   kCosSeries         (cos(r) - 1) / r^2, in r^2
//   kAtanFit           (atan(t) / t - 1) / t^2, in t^2, up to tan(pi / 8)
//   kAsinFit           (asin(t) / t - 1) / t^2, in t^2, up to 1 / 2
//   kErfNear           erf(x) / x - 1, in x^2, up to 1
//   kErfFar            log(erfc(x)) + x^2, in x - 1, up to kErfLimit
//   kTwoOverPi         2 / pi in binary, with the point after the first word
//   kHalfPiFixed       pi / 2 in binary, with the point after the first bit

#if BYTES < 8

const Real kLn2High = 0.693145751953125, kLn2Low = 1.42860682e-6;
const Pair kLn2 = Pair(0.69314718, -1.9046542e-9);
const Pair kTwoThirds = Pair(0.66666669, -1.9868216e-8);
const Pair kHalfPi = Pair(1.57079637, -4.371139e-8);
const Real kExpLimit = 110.0, kHalfSaturated = 10.0, kSquareSwamps = 4096.0, kErfLimit = 4.0;
const Real kExpSeries[] = {1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320};
const Real kLogSeries[] = {2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13};
const Real kSinSeries[] = {-1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880};
const Real kCosSeries[] = {-1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800};
const Real kAtanFit[] = {-0.3333333, 0.19999537, -0.1426381, 0.10742158, -0.06446719};
const Real kAsinFit[] = {0.16666666, 0.07500094, 0.044599403, 0.031100662, 0.017149238, 0.033690847};
const Real kErfNear[] = {0.12837917, -0.37612626, 0.11283594, -0.026854211, 0.0051890872,
    -0.00080168643, 7.875875e-5};
const Real kErfFar[] = {-0.8496055, -0.63896805, 0.15689915, -0.041590456, 0.01010486, -0.002081732,
    0.0003363859, -3.8454644e-5, 2.6392431e-6, -7.582682e-8};
const Word kTwoOverPi[] = {0u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u, 0xDB629599u,
    0x3C439041u, 0xFE5163ABu};
const Word kHalfPiFixed = 0xC90FDAA2u;

#else

const Real kLn2High = 0.6931471803691238LF, kLn2Low = 1.9082149292705877e-10LF;
const Pair kLn2 = Pair(0.6931471805599453LF, 2.3190468138462996e-17LF);
const Pair kTwoThirds = Pair(0.6666666666666666LF, 3.700743415417188e-17LF);
const Pair kHalfPi = Pair(1.5707963267948966LF, 6.123233995736766e-17LF);
const Real kExpLimit = 760.0, kHalfSaturated = 20.0, kSquareSwamps = 134217728.0, kErfLimit = 6.0;
const Real kExpSeries[] = {1.0LF / 6.0LF, 1.0LF / 24.0LF, 1.0LF / 120.0LF, 1.0LF / 720.0LF,
    1.0LF / 5040.0LF, 1.0LF / 40320.0LF, 1.0LF / 362880.0LF, 1.0LF / 3628800.0LF,
    1.0LF / 39916800.0LF, 1.0LF / 479001600.0LF, 1.0LF / 6227020800.0LF, 1.0LF / 87178291200.0LF,
    1.0LF / 1307674368000.0LF};
const Real kLogSeries[] = {2.0LF / 5, 2.0LF / 7, 2.0LF / 9, 2.0LF / 11, 2.0LF / 13, 2.0LF / 15,
    2.0LF / 17, 2.0LF / 19, 2.0LF / 21, 2.0LF / 23, 2.0LF / 25, 2.0LF / 27};
const Real kSinSeries[] = {-1.0LF / 6.0LF, 1.0LF / 120.0LF, -1.0LF / 5040.0LF, 1.0LF / 362880.0LF,
    -1.0LF / 39916800.0LF, 1.0LF / 6227020800.0LF, -1.0LF / 1307674368000.0LF,
    1.0LF / 355687428096000.0LF};
const Real kCosSeries[] = {-1.0LF / 2.0LF, 1.0LF / 24.0LF, -1.0LF / 720.0LF, 1.0LF / 40320.0LF,
    -1.0LF / 3628800.0LF, 1.0LF / 479001600.0LF, -1.0LF / 87178291200.0LF,
    1.0LF / 20922789888000.0LF, -1.0LF / 6402373705728000.0LF};
const Real kAtanFit[] = {-0.3333333333333333LF, 0.1999999999999981LF, -0.14285714285660686LF,
    0.11111111105229463LF, -0.09090908756772165LF, 0.07692296459206163LF, -0.0666642623274607LF,
    0.05878942802309088LF, -0.05230544856152321LF, 0.04551960948658271LF, -0.03457896160630883LF,
    0.016294000728891745LF};
const Real kAsinFit[] = {0.16666666666666666LF, 0.07500000000000125LF, 0.04464285714253574LF,
    0.030381944476963723LF, 0.02237215737767329LF, 0.01735281834070849LF, 0.013963748435199949LF,
    0.011566830427132645LF, 0.009618864779963437LF, 0.009335970060991405LF, 0.0029838811037374503LF,
    0.01970071180526169LF, -0.01944563642504257LF, 0.0297378456439969LF};
const Real kErfNear[] = {0.1283791670955126LF, -0.3761263890318375LF, 0.11283791670954882LF,
    -0.026866170645077334LF, 0.005223977624823223LF, -0.0008548326981129666LF,
    0.00012055331122299266LF, -1.4925595519506043e-05LF, 1.6461004480962034e-06LF,
    -1.6350354461959655e-07LF, 1.4660051998394848e-08LF, -1.1373902296430911e-09LF,
    5.958930743134941e-11LF};
const Real kErfFar[] = {-0.8496055099332482LF, -0.6389675142347857LF, 0.15689274364117087LF,
    -0.04156109803831108LF, 0.01003382533316575LF, -0.001977902279403357LF, 0.0002373211775854987LF,
    2.628189705555023e-05LF, -2.7167897143956312e-05LF, 9.622826305397917e-06LF,
    -2.076045372368809e-06LF, 1.5700789832169057e-07LF, 8.841633803975713e-08LF,
    -4.7677636067332464e-08LF, 1.3397533075445923e-08LF, -2.4933830896175248e-09LF,
    3.077272511900921e-10LF, -2.2912481121612006e-11LF, 7.793886946275091e-13LF};
const Word kTwoOverPi[] = {0x0000000000000000ul, 0xA2F9836E4E441529ul, 0xFC2757D1F534DDC0ul,
    0xDB6295993C439041ul, 0xFE5163ABDEBBC561ul, 0xB7246E3A424DD2E0ul, 0x06492EEA09D1921Cul,
    0xFE1DEB1CB129A73Eul, 0xE88235F52EBB4484ul, 0xE99C7026B45F7E41ul, 0x3991D639835339F4ul,
    0x9C845F8BBDF9283Bul, 0x1FF897FFDE05980Ful, 0xEF2F118B5A0A6D1Ful, 0x6D367ECF27CB09B7ul,
    0x4F463F669E5FEA2Dul, 0x7527BAC7EBE5F17Bul, 0x3D0739F78A5292EAul, 0x6BFB5FB11F8D5D08ul,
    0x56033046FC7B6BABul};
const Word kHalfPiFixed = 0xC90FDAA22168C234ul;

#endif

// By Horner's rule.
#define EVALUATE(result, table, x)       \
  Real result = table[table.length() - 1]; \
  [[unroll]] for (int i = table.length() - 2; i >= 0; --i) result = table[i] + (x) * result
