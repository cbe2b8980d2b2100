const stops = JSON.parse(document.getElementById("stops").textContent);
const slider = document.getElementById("threshold");

function showStop() {
  const stop = slider.valueAsNumber;
  slider.setAttribute("aria-valuetext", stops.texts.threshold[stop]);
  for (const element of document.querySelectorAll("[data-text]")) {
    element.textContent = stops.texts[element.dataset.text][stop];
  }
  for (const marker of document.querySelectorAll("[data-point]")) {
    const [x, y] = stops.points[marker.dataset.point][stop];
    marker.setAttribute("visibility", y === null ? "hidden" : "visible");
    marker.setAttribute("cx", x ?? 0);
    marker.setAttribute("cy", y ?? 0);
  }
}

slider.addEventListener("input", showStop);
document.getElementById("reset").addEventListener("click", () => {
  slider.value = slider.defaultValue;
  showStop();
});
