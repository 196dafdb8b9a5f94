"""Builds the C kernels. They are optional: without a compiler, NumPy does their work."""

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            name,
            [name.replace(".", "/") + ".c"],
            # Fused multiply-adds would round differently from one processor to the next.
            extra_compile_args=["-O3", "-ffp-contract=off"],
            optional=True,
        )
        for name in ("models.engines._trees", "stream.decode._gather")
    ]
)
