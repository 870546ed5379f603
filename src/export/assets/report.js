// Saves the plot beside a button as an SVG file.
for (const button of document.querySelectorAll("figure button")) {
  button.addEventListener("click", () => {
    const svg = new XMLSerializer().serializeToString(button.parentNode.querySelector("svg"));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
    link.download = button.dataset.file;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });
}
