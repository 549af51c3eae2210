// Move each slider through the frames that frames.py drew. A position is an index for each control.

const nearest = (indices, wanted) =>
  indices.reduce((best, index) => (Math.abs(index - wanted) < Math.abs(best - wanted) ? index : best));

function wake(figure) {
  const { labels, grid, frames } = JSON.parse(figure.dataset.slider);
  const form = figure.querySelector("form");
  const controls = [...form.children];
  const read = () => controls.map((c) => +c.querySelector("[type=range], :checked").value);
  let [shown, wanted, dragging] = [read(), read(), false];

  // The position itself if it has a frame, and otherwise the nearest on the grid.
  function settle(position) {
    if (position in frames) return position;
    return position.map((index, i) => {
      // A key must get somewhere, so it never falls back to where it came from.
      const step = dragging ? 0 : index - wanted[i];
      return nearest(grid[i].filter((other) => !step || (other - wanted[i]) * step > 0), index);
    });
  }

  function setControls(position) {
    wanted = position;
    controls.forEach((control, i) => {
      const inputs = control.querySelectorAll("input");
      if (inputs[0].type === "range") inputs[0].value = position[i];
      else inputs[position[i]].checked = true;
    });
  }

  // The picture and its values change together, once the picture is ready: no flicker, no mismatch.
  async function show(position) {
    setControls(position);
    const picture = Object.assign(new Image(), frames[position]);
    const ready = await picture.decode().then(() => true, () => false);
    if (position !== wanted) return;
    if (!ready) return setControls(shown);
    shown = position;
    figure.querySelector("img").replaceWith(picture);
    controls.forEach((control, i) => {
      const [range, output] = control.querySelectorAll("[type=range], output");
      if (range) output.textContent = range.ariaValueText = labels[i][position[i]];
    });
  }

  form.addEventListener("pointerdown", () => (dragging = true));
  form.addEventListener("keydown", () => (dragging = false));
  form.addEventListener("input", () => show(settle(read())));
  form.addEventListener("submit", (event) => event.preventDefault());
}

document.querySelectorAll("figure[data-slider]").forEach(wake);
for (const box of document.querySelectorAll("figure > div")) {
  box.addEventListener("click", () => box.classList.toggle("enlarged"));
}
