package simd

// SnappyElements lets tests see the kernel's own verdict, which DecodeSnappy
// hides by asking the twin about whatever is refused.
var SnappyElements = snappyElements
