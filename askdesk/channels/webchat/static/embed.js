// Adds a chat bubble to another site. The chat runs in a frame, so neither page can read the other.
(() => {
  "use strict";

  const script = document.currentScript;
  const page = new URL(".", script.src);
  const { userToken, userTokenUrl, label = "Chat" } = script.dataset;
  if (userToken || userTokenUrl) page.search = "vouch";

  // Styled through the CSSOM, which the host's content security policy allows, and shielded from the host's styles.
  function styled(tag, style) {
    const element = document.createElement(tag);
    element.style.cssText = `position: fixed; z-index: 2147483000; border: 0; box-shadow: 0 6px 28px #0004; ${style}`;
    return element;
  }
  const button = styled("button", `right: 20px; bottom: 20px; width: 56px; height: 56px; padding: 0;
    border-radius: 50%; overflow: hidden; background: #2f62d8; cursor: pointer`);
  const frame = styled("iframe", "display: none; background: Canvas");
  const icon = document.createElement("img");
  Object.assign(icon, { src: new URL("icon.svg", page).href, alt: "", width: 56, height: 56 });
  button.append(icon);
  button.setAttribute("aria-label", label);
  button.setAttribute("aria-expanded", "false");
  frame.title = label;

  const small = matchMedia("(max-width: 520px), (max-height: 520px)");
  function place() {
    Object.assign(frame.style, small.matches
      ? { right: 0, bottom: 0, width: "100%", height: "100%", borderRadius: 0 }
      : { right: "20px", bottom: "88px", width: "420px", height: "min(680px, 100% - 108px)", borderRadius: "14px" });
  }

  function show(open) {
    if (open && !frame.src) frame.src = page.href;
    frame.style.display = open ? "block" : "none";
    button.setAttribute("aria-expanded", String(open));
    (open ? frame : button).focus();
  }

  async function vouch() {
    if (!userTokenUrl) return userToken;
    const response = await fetch(userTokenUrl, { cache: "no-store" });
    if (response.status === 401) return ""; // Not signed in there, so a visitor here.
    if (!response.ok) throw new Error(`${userTokenUrl} answered ${response.status}`);
    return (await response.text()).trim();
  }

  addEventListener("message", async ({ source, origin, data }) => {
    if (source !== frame.contentWindow || origin !== page.origin) return;
    if (data?.askdesk === "close") show(false);
    if (data?.askdesk === "token?") {
      const reply = await vouch().then((token) => ({ token }), (error) => (console.error(error), { failed: true }));
      source.postMessage({ askdesk: "token", ...reply }, page.origin);
    }
  });
  button.addEventListener("click", () => show(frame.style.display === "none"));
  small.addEventListener("change", place);
  place();

  const host = document.createElement("div");
  host.attachShadow({ mode: "open" }).append(button, frame);
  if (document.body) document.body.append(host);
  else addEventListener("DOMContentLoaded", () => document.body.append(host));
})();
