"""`ingot explain --html` as Chromium shows it, and `--dot` as Graphviz reads it."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

WORKLOADS = Path(__file__).resolve().parents[2] / "bench/workloads"
MARKUP = r"""</svg><i id="x">'&lt;" \N {0}"""
FOLDER = tempfile.TemporaryDirectory()


def explain(*words, **options):
    return subprocess.run([os.environ["INGOT"], "explain", *words], capture_output=True, text=True, **options)


def graph_named(name):
    file = Path(FOLDER.name, "graph.json")
    nodes = {
        name: {"op": "dense", "args": ["x"], "size": 64},
        "y": {"op": "dense", "args": [{"op": "relu", "args": [name]}], "size": 3},
    }
    inputs = {"x": {"shape": ["batch", 8]}}
    graph = {"version": 1, "name": name, "max_batch": 10, "inputs": inputs, "nodes": nodes, "outputs": ["y"]}
    file.write_text(json.dumps(graph))
    return file


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        # Chromium's sandbox does not start as root, which CI is.
        for word in ("headless", "no-sandbox", "window-size=1500,900", "host-resolver-rules=MAP * ~NOTFOUND"):
            options.add_argument("--" + word)
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def open(self, graph):
        page = Path(FOLDER.name, "page.html")
        explain(graph, "--html", page, check=True)
        self.browser.get(page.as_uri())

    def tearDown(self):
        # A script's error would show here, and so would any load, which the page's policy forbids.
        self.assertEqual(self.browser.get_log("browser"), [])

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def test_shows_nodes_kernels_and_buffers(self):
        self.open(graph_named("hidden"))
        self.assertEqual(self.texts("nav button"), ["Inference"])
        self.assertEqual(self.texts("#written-card text").count("dense"), 2)
        self.assertIn("contract", self.texts("#inference-card text"))
        fused = next(row for row in self.texts(".kernel") if "y:relu" in row)
        self.assertIn("hidden:dense", fused)
        self.assertRegex(fused, r"1[01]\.\d k")  # 2·10·8·64, and the epilogue
        self.assertTrue(any("f32[batch,64], 2.5 KiB" in title for title in self.texts(".buffer title")))

    def test_names_stay_text(self):
        self.open(graph_named(MARKUP))
        self.assertEqual(self.find("i"), [])
        self.assertEqual(self.texts("h1"), [MARKUP])
        self.assertIn(MARKUP + ":dense", self.texts(".chip"))
        self.assertIn(MARKUP + ".weight", self.texts("#written-card text"))

    def test_pointing_at_a_kernel_lights_up_its_node(self):
        self.open(graph_named("hidden"))
        next(chip for chip in self.find(".chip") if chip.text == "y:relu").click()
        self.assertEqual(self.texts("#written-card .lit text")[0], "relu")
        self.assertEqual(len(self.find("#written-card .lit")), 1)

    def test_training_has_its_own_tab_and_passes_say_what_they_changed(self):
        self.open(WORKLOADS / "nnue.json")
        self.assertFalse(self.find("#training-card")[0].is_displayed())
        self.find("nav button")[1].click()
        self.assertTrue(self.find("#training-card")[0].is_displayed())
        self.assertFalse(self.find("#inference-card")[0].is_displayed())
        sparse = next(
            text for text in self.texts("[data-tab=Training] .pass") if "fuse-sparse-affine" in text
        )
        self.assertIn("-1 multi_hot", sparse)

    def test_a_large_graph_scrolls_within_its_card(self):
        self.open(WORKLOADS / "transformer.json")
        self.find("nav button")[1].click()
        self.assertGreater(len(self.find("#training-card .node")), 200)
        overflow = "const e = document.documentElement; return [e.scrollWidth - innerWidth, e.scrollHeight - innerHeight]"
        self.assertEqual(self.browser.execute_script(overflow), [0, 0])


class Command(unittest.TestCase):
    def test_graphviz_reads_the_source(self):
        source = explain(graph_named(MARKUP), "--dot", check=True).stdout
        layout = subprocess.run(["dot", "-Tplain"], input=source, capture_output=True, text=True, check=True)
        self.assertEqual(layout.stderr, "")
        self.assertEqual(layout.stdout.count("node written"), 9)  # x, 4 parameters, 3 nodes and the output

    def test_without_graphviz_an_earlier_page_stays(self):
        page = Path(FOLDER.name, "earlier.html")
        page.write_text("earlier")
        call = explain(graph_named("hidden"), "--html", page, env={"PATH": FOLDER.name})
        self.assertEqual((call.returncode, page.read_text()), (1, "earlier"))
        self.assertIn("needs Graphviz", call.stderr)

    def test_the_graph_is_not_overwritten(self):
        graph = graph_named("hidden")
        self.assertEqual(explain(graph, "--html", graph).returncode, 1)
        self.assertIn("nodes", json.loads(graph.read_text()))


if __name__ == "__main__":
    unittest.main()
