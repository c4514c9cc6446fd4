"""Tries the extension in examples/python."""
import importlib.util
import os
import time
import unittest

import numpy

import operators


def rms_norm(x, weights):
    return x / ((x * x).mean(1, keepdims=True) + 1e-6) ** 0.5 * weights


class NumPy(unittest.TestCase):
    def setUp(self):
        random = numpy.random.default_rng(1)
        self.x = random.standard_normal((6, 50), numpy.float32)
        self.weights = random.standard_normal(50, numpy.float32)

    def test_takes_any_strides_and_writes_only_its_elements(self):
        whole = numpy.full((100, 6), 7, numpy.float32)
        weights = numpy.broadcast_to(numpy.float32(2), 50)
        operators.rms_norm(self.x[::-1], weights, whole[::2].T)
        numpy.testing.assert_allclose(whole[::2].T, rms_norm(self.x[::-1], weights), rtol=1e-5)
        self.assertTrue((whole[1::2] == 7).all())

    def test_works_in_place(self):
        wanted = rms_norm(self.x, self.weights)
        operators.rms_norm(self.x, self.weights, self.x)
        numpy.testing.assert_allclose(self.x, wanted, rtol=1e-5)

    def test_takes_what_has_only_dlpack(self):
        out = numpy.zeros_like(self.x)
        wrapped = type("Wrapped", (), {"__dlpack__": lambda _: self.x.__dlpack__()})()
        operators.scatter_rows(wrapped, numpy.arange(6)[::-1], out)
        numpy.testing.assert_array_equal(out, self.x[::-1])

    def test_errors_become_exceptions_and_change_nothing(self):
        before = self.x.copy()
        out = numpy.zeros_like(self.x)
        for words, function, arguments in [
            ("holds float64, not float32", operators.rms_norm, (self.x.astype(float), self.weights, out)),
            ("has 1 dimensions, not 2", operators.rms_norm, (self.weights, self.weights, out)),
            ("subscript 49 is out of bounds", operators.rms_norm, (self.x, self.weights[1:], out)),
            ("has a race with these arguments", operators.rms_norm, (self.x[1:], self.weights, self.x[:-1])),
            ("has a race with this data", operators.scatter_rows, (self.x, numpy.array([0, 1, 2, 3, 4, 2]), out)),
        ]:
            with self.assertRaisesRegex(operators.Error, words):
                function(*arguments)
        self.assertTrue((self.x == before).all() and not out.any())
        out.flags.writeable = False
        with self.assertRaisesRegex((ValueError, BufferError), "read-only"):
            operators.rms_norm(self.x, self.weights, out)


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class PyTorch(unittest.TestCase):
    def setUp(self):
        self.torch = importlib.import_module("torch")
        if not self.torch.cuda.is_available():
            self.skipTest("needs an NVIDIA GPU")
        self.x = self.torch.randn(64, 3000, device="cuda")
        self.weights = self.torch.randn(3000, device="cuda")
        self.out = self.torch.zeros_like(self.x)
        self.places = self.torch.randperm(64, device="cuda")
        operators.rms_norm(self.x, self.weights, self.out)
        operators.scatter_rows(self.x, self.places, self.out)
        self.torch.cuda.synchronize()

    def test_keeps_the_order_of_its_stream_and_never_waits(self):
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            self.torch.cuda._sleep(500_000_000)
            self.x += 1
            start = time.perf_counter()
            between = self.torch.empty_like(self.x)
            operators.rms_norm(self.x, self.weights, between)
            operators.scatter_rows(between, self.places, self.out)
            launches_block = os.environ.get("FERRY_LAUNCH") == "blocking"
            self.assertEqual(self.torch.cuda.current_stream().query(), launches_block, time.perf_counter() - start)
            self.torch.testing.assert_close(self.out[self.places], rms_norm(self.x, self.weights))

    def test_a_graph_checks_its_list_each_time(self):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            operators.rms_norm(self.x, self.weights, self.x)
            operators.scatter_rows(self.x, self.places, self.out)
        self.x.normal_()
        wanted = rms_norm(self.x, self.weights)
        graph.replay()
        self.torch.testing.assert_close(self.out[self.places], wanted)
        self.places[5] = self.places[3]
        self.out.zero_()
        graph.replay()
        self.assertFalse(self.out.any())
        with self.assertRaisesRegex(operators.Error, r"index \(3, 0\) writes an element .* index \(5, 0\) uses"):
            operators.rms_norm(self.x, self.weights, self.out)
        operators.rms_norm(self.x, self.weights, self.out)
        self.torch.testing.assert_close(self.out, rms_norm(self.x, self.weights))

    def test_a_graph_cannot_take_host_arrays(self):
        with self.torch.cuda.graph(self.torch.cuda.CUDAGraph()):
            self.x += 1
            with self.assertRaisesRegex(operators.Error, "cannot be captured"):
                operators.rms_norm(self.x, numpy.ones(3000, numpy.float32), self.out)


@unittest.skipUnless(importlib.util.find_spec("cupy"), "needs CuPy")
class CuPy(unittest.TestCase):
    def test_uses_the_current_stream(self):
        cupy = importlib.import_module("cupy")
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.random.standard_normal((4000, 4000), cupy.float32)
            x = x @ x
            out = cupy.empty_like(x)
            operators.rms_norm(x.T, x[0], out)
            cupy.testing.assert_allclose(out, rms_norm(x.T, x[0]), rtol=1e-4, atol=1e-4)


unittest.main()
