// Read as GLSL by the shaders and as C++ by the host.
//
// Some drivers silently end an invocation's loops after 65,535 iterations in all. kRun and the two
// chunk sizes keep every shader far below that, whatever the size of a tensor.

const uint kGroupSize = 128;    // The most that every device offers.
const uint kWalkRank = 4;       // The axes that fit the push constants.
const uint kRun = 32;           // Elements per invocation in a pass along an axis.
const uint kFoldChunk = 256;    // Candidate taps per invocation.
const uint kMatmulChunk = 2048; // Steps of k per invocation.
const uint kTileRows = 32;      // Of one workgroup's part of a product.
const uint kTileColumns = 64;
const uint kTileGroup = 32;     // Its invocations.
