"""The quick path: many results at once, in the host's own floats, wherever those are exact.

A kernel here either gets a result right or doubts it, and the generated one redoes that.
Inside a kernel, a doubt is a result that is not finite. Special values raise one, and so do
magnitudes near the ends of f32's range. That keeps subnormals, and with them the host's
flush-to-zero mode, out of every result.

The functions in this package don't compute: they run once, on `Lanes`, and write LLVM's
target-independent vector instructions.
"""
