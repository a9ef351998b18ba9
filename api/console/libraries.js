// All that the console takes from others. vendor.sh bundles it into assets/lib.
import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);
export { h, render } from "preact";
export { useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
export { Lexer } from "marked";
export {
  ArrowLeft, ArrowUp, ArrowUpDown, CalendarClock, Check, ChevronLeft, ChevronRight, Download, ExternalLink, Inbox,
  Languages, ListChecks, LogOut, MessageSquare, OctagonPause, Pencil, Plus, ShieldCheck, Sparkles, SunMoon, Trash2,
  TriangleAlert, X,
} from "lucide";
