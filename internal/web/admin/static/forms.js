// Prevents duplicate form submissions. Submits forms that have files with XMLHttpRequest, which reports progress
// and keeps the selected files after an error.
import {replaceElements} from "./live.js";

let hasUnsavedInput = false;
addEventListener("input", event => { hasUnsavedInput ||= event.target.form?.hasAttribute("data-warn-unsaved"); });
addEventListener("beforeunload", event => {
  if (!hasUnsavedInput) return;
  event.preventDefault();
  clearBusyState(); // The user may cancel the navigation.
});

addEventListener("submit", event => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.hasAttribute("data-upload")) {
    event.preventDefault();
    uploadForm(form);
  }
});

// The back/forward cache can restore a page whose form is still marked as busy.
addEventListener("pageshow", clearBusyState);

function clearBusyState() {
  for (const form of document.forms) form.ariaBusy = null;
}

function uploadForm(form) {
  const request = new XMLHttpRequest();
  const progress = form.querySelector(".upload-progress");
  request.upload.onprogress = ({loaded, total}) => {
    progress.hidden = !form.querySelector("[type=file]").files.length;
    progress.querySelector("progress").value = loaded / total;
    progress.querySelector("output").value = Math.floor(100 * loaded / total) + "%";
  };
  request.onloadend = () => {
    if (request.status === 200) {
      hasUnsavedInput = false;
      return location.assign(request.responseURL);
    }
    clearBusyState();
    progress.hidden = true;
    showErrors(form, request.response);
  };
  request.open("POST", form.action);
  request.responseType = "document";
  request.send(new FormData(form));
}

function showErrors(form, responseDocument) {
  if (responseDocument?.getElementById("alert")) {
    for (const details of form.querySelectorAll("details")) details.open = true;
    replaceElements(responseDocument, "[data-response]");
  } else {
    document.getElementById("alert").replaceChildren(document.getElementById("unreachable").content.cloneNode(true));
  }
  for (const input of form.querySelectorAll("[aria-describedby]")) {
    input.ariaInvalid = String(document.getElementById(input.id + "-error").textContent !== "");
  }
  (form.querySelector("[aria-invalid=true]") ?? document.getElementById("alert")).focus();
}
