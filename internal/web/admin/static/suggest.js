// Shows product suggestions under the search input. They come from the public route GET /suggest.
const searchInput = document.getElementById("q");
const list = document.getElementById("suggestions");

if (searchInput) {
  let abortController;
  let activeOption;

  const activateOption = option => {
    activeOption?.setAttribute("aria-selected", "false");
    activeOption = option;
    option?.setAttribute("aria-selected", "true");
    searchInput.setAttribute("aria-activedescendant", option?.id ?? "");
  };

  const showSuggestions = items => {
    list.replaceChildren(...items.map(({id, name}) => Object.assign(document.createElement("a"), {
      id: "suggestion-" + id, href: "/admin/products/" + id, textContent: name, role: "option", tabIndex: -1,
    })));
    // Keep the active option, which an arrow key may have selected before this response arrived.
    activateOption(activeOption && document.getElementById(activeOption.id));
    list.hidden = !items.length;
    searchInput.ariaExpanded = String(!list.hidden);
  };

  const closeSuggestions = () => {
    abortController?.abort();
    showSuggestions([]);
  };

  // "input" also fires for a half-composed Hangul syllable. Writing to searchInput.value would break that syllable.
  let lastQuery = searchInput.value;
  searchInput.addEventListener("input", async () => {
    // The end of a composition fires "input" with unchanged text, which must not reset the selected option.
    if (searchInput.value === lastQuery) return;
    lastQuery = searchInput.value;
    if (!lastQuery.trim()) return closeSuggestions();
    abortController?.abort();
    abortController = new AbortController();
    const {signal} = abortController;
    try {
      const response = await fetch("/suggest?" + new URLSearchParams({q: searchInput.value, limit: 8}), {signal});
      showSuggestions((await response.json()).items ?? []);
    } catch {
      if (!signal.aborted) showSuggestions([]);
    }
  });

  searchInput.addEventListener("keydown", event => {
    // Ignore keys that an input method handles. Safari marks them only with keyCode 229.
    if (event.isComposing || event.keyCode === 229 || list.hidden) return;
    if (event.key === "ArrowDown") activateOption(activeOption ? activeOption.nextElementSibling : list.firstElementChild);
    else if (event.key === "ArrowUp") activateOption(activeOption ? activeOption.previousElementSibling : list.lastElementChild);
    else if (event.key === "Escape") closeSuggestions();
    else if (event.key === "Enter" && activeOption) activeOption.click();
    else return;
    event.preventDefault();
  });

  searchInput.addEventListener("blur", closeSuggestions);
  // Keep the focus in the input, because blur would close the list before the click event.
  list.addEventListener("mousedown", event => event.preventDefault());

  addEventListener("keydown", event => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
    event.preventDefault();
    searchInput.focus();
  });
}
