const SIDE = 8; // The model's images have this many pixels each way.

const [pad, answer, status, scores, clear] = ["pad", "answer", "status", "scores", "clear"].map(
  (id) => document.getElementById(id),
);
const pen = pad.getContext("2d", { willReadFrequently: true });
Object.assign(pen, { lineWidth: 26, lineCap: "round", strokeStyle: "#2f7de1" });

for (let digit = 0; digit < 10; digit++) {
  scores.appendChild(document.createElement("li")).textContent = digit;
}

try {
  // Imported here, so that a failure of that is shown too.
  const { loadModel } = await import("./package/index.js");
  listen(await loadModel("digits.tflite"));
  erase();
} catch (error) {
  status.className = "failed";
  status.textContent = `The page could not load. ${error.message}`;
}

function listen(model) {
  let last;
  const drawTo = (event) => {
    const scale = pad.width / pad.clientWidth;
    const point = [event.offsetX * scale, event.offsetY * scale];
    pen.beginPath();
    pen.moveTo(...(last ?? point));
    pen.lineTo(...point);
    pen.stroke();
    last = point;
    classify(model);
  };
  pad.addEventListener("pointerdown", (event) => {
    pad.setPointerCapture(event.pointerId);
    last = undefined;
    drawTo(event);
  });
  pad.addEventListener("pointermove", (event) => {
    if (pad.hasPointerCapture(event.pointerId)) drawTo(event);
  });
  clear.addEventListener("click", erase);
}

function erase() {
  pen.clearRect(0, 0, pad.width, pad.height);
  show(Array(10).fill(0), "", "Use your mouse or finger.");
}

function classify(model) {
  const [input, output] = [model.inputs[0].quantization, model.outputs[0].quantization];
  const image = Int8Array.from(
    inkInCells(),
    (ink) => Math.round(ink / input.scale) + input.zeroPoint,
  );
  const start = performance.now();
  const { probabilities } = model.run({ image });
  const time = performance.now() - start;
  const shares = Array.from(probabilities, (step) => (step - output.zeroPoint) * output.scale);
  const took = time < 0.1 ? "under 0.1" : time.toFixed(1);
  const best = Math.max(...shares);
  show(shares, shares.indexOf(best), `${Math.round(100 * best)}% sure, in ${took} ms.`);
}

function show(shares, digit, remark) {
  answer.textContent = digit;
  status.textContent = remark;
  for (const [at, share] of shares.entries()) {
    scores.children[at].style.setProperty("--score", `${100 * share}%`);
    scores.children[at].title = `${Math.round(100 * share)}%`;
  }
}

/** How full each cell is, with the digit centred and as tall as the image, as the model expects. */
function inkInCells() {
  const { data, width } = pen.getImageData(0, 0, pad.width, pad.height);
  const points = [];
  let [left, right, top, bottom] = [Infinity, 0, Infinity, 0];
  for (let at = 0; at < data.length / 4; at++) {
    if (data[4 * at + 3] < 128) continue;
    const [x, y] = [at % width, Math.floor(at / width)];
    points.push([x, y]);
    [left, right, top, bottom] = [Math.min(left, x), Math.max(right, x), Math.min(top, y), y];
  }
  const cellHeight = (bottom - top + 1) / SIDE;
  // The digits that it was trained on fill about five of the eight columns.
  const cellWidth = Math.max(0.75 * cellHeight, (right - left + 1) / 5.5);
  const cells = Array(SIDE * SIDE).fill(0);
  for (const [x, y] of points) {
    const column = Math.floor((x - (left + right) / 2) / cellWidth + SIDE / 2);
    cells[SIDE * Math.floor((y - top) / cellHeight) + column] += 1;
  }
  const fullest = Math.max(1, ...cells);
  return cells.map((count) => count / fullest);
}
