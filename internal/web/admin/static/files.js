// Accepts files that are dropped anywhere on a page with a file input, and previews images before the upload.
const input = document.querySelector(".drop input");

if (input) {
  const dropZone = input.closest(".drop");
  const getErrorElement = () => document.getElementById(input.id + "-error");
  const gallery = document.getElementById("gallery");
  const prompt = dropZone.querySelector("b").textContent;
  let selectedFiles = [];

  const selectFiles = files => {
    const transfer = new DataTransfer();
    selectedFiles = files;
    for (const file of files) transfer.items.add(file);
    input.files = transfer.files;
    if (!input.multiple) dropZone.querySelector("b").textContent = files[0]?.name ?? prompt;
  };

  const showPreview = file => {
    const item = document.getElementById("preview").content.firstElementChild.cloneNode(true);
    const image = item.querySelector("img");
    item.title = file.name;
    item.querySelector("small").textContent = file.name;
    // The browser may not decode HEIC or TIFF, which the server accepts.
    image.onerror = () => image.removeAttribute("src");
    image.src = URL.createObjectURL(file);
    item.querySelector("button").onclick = () => {
      URL.revokeObjectURL(image.src);
      item.remove();
      getErrorElement().textContent = "";
      selectFiles(selectedFiles.filter(other => other !== file));
      input.focus();
    };
    gallery.append(item);
  };

  const validateFile = file => {
    if (file.size > input.dataset.maxBytes) return `${file.name}: ${input.dataset.tooLarge}`;
    if (gallery?.querySelectorAll("li:not(:has(:checked))").length >= input.dataset.maxFiles) return input.dataset.tooMany;
    return "";
  };

  const addFiles = files => {
    const acceptedFiles = input.multiple ? selectedFiles : [];
    getErrorElement().textContent = "";
    for (const file of input.multiple ? files : files.slice(0, 1)) {
      if (validateFile(file)) {
        getErrorElement().textContent = validateFile(file);
        continue;
      }
      acceptedFiles.push(file);
      if (gallery) showPreview(file);
    }
    selectFiles(acceptedFiles);
  };

  input.addEventListener("change", () => addFiles([...input.files]));
  const hasFiles = event => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", event => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    dropZone.classList.add("over");
  });
  addEventListener("dragleave", () => dropZone.classList.remove("over"));
  addEventListener("drop", event => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    dropZone.classList.remove("over");
    addFiles([...event.dataTransfer.files]);
    input.dispatchEvent(new Event("input", {bubbles: true}));
  });
}
