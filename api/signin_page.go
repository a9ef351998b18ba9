package api

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
	"golang.org/x/text/language"

	"countersign/internal/auth"
)

var (
	//go:embed signin/style.css
	signInStyle []byte
	//go:embed signin/page.html
	signInSource   string
	signInTemplate = template.Must(template.New("signin").Parse(signInSource))

	pageLanguages = language.NewMatcher([]language.Tag{language.English, language.Chinese})
)

// wording is a text in English and in Chinese.
type wording struct{ en, zh string }

var signInProblems = map[error]wording{
	auth.ErrBadKey:          {"That key is not valid. It is mistyped, rotated or revoked, or its user is disabled.", "密钥无效：可能输入有误、已轮换或已吊销，或该用户已被停用。"},
	auth.ErrBadLink:         {"That link has been used or has expired. Sign in with a key.", "该链接已使用或已过期，请使用密钥登录。"},
	auth.ErrTooManyAttempts: {"Too many failed attempts have come from your address. A valid key still works.", "来自您所在地址的失败尝试过多。有效的密钥仍可登录。"},
	auth.ErrProviderDown:    {"The identity provider cannot be reached. Try again, or sign in with a key.", "无法连接身份提供方。请重试，或使用密钥登录。"},
	auth.ErrNotVouched:      {"The identity provider did not confirm who you are. Try again.", "身份提供方未能确认您的身份，请重试。"},
	auth.ErrNoAccess:        {"None of your groups has access, or your user is disabled. Ask an administrator.", "您所在的用户组均无访问权限，或您的用户已被停用。请联系管理员。"},
	auth.ErrNameTaken:       {"Your name at the identity provider is missing, cannot be used, or belongs to another user. Ask an administrator.", "您在身份提供方的用户名缺失、不可用或已属于其他用户。请联系管理员。"},
}

var signInOutage = wording{"Signing in is not possible right now. Try again in a moment.", "暂时无法登录，请稍后重试。"}

// signInPage is what page.html shows.
type signInPage struct {
	Chinese bool
	Problem string
	// User is who is signed in already, and Code is a one-time link's.
	User, Code string
	// Next is the page to go on to. The rest are this page's links, of which Provider may be empty.
	Next, Action, Provider, OtherLanguage string
}

// In returns one of two texts, by the page's language.
func (p signInPage) In(english, chinese string) string {
	if p.Chinese {
		return chinese
	}
	return english
}

func (s *server) showSignIn(c echo.Context, next string, problem error) error {
	request, status := c.Request(), http.StatusOK
	_, chosen := language.MatchStrings(pageLanguages, c.QueryParam("lang"), request.Header.Get("Accept-Language"))
	page := signInPage{Chinese: chosen == 1, Next: localPage(next)}
	query := url.Values{"next": {page.Next}, "lang": {page.In("en", "zh")}}
	page.Action = pathSignIn + "?" + query.Encode()
	if s.Site.Provider != nil {
		page.Provider = s.Site.PublicURL + pathProvider + "?" + query.Encode()
	}
	if problem != nil {
		words := signInOutage
		for known, its := range signInProblems {
			if errors.Is(problem, known) {
				words = its
			}
		}
		page.Problem, status = page.In(words.en, words.zh), s.failure(request.Context(), "signIn", problem).status
	} else if page.Code = c.QueryParam("code"); page.Code != "" {
		query.Set("code", page.Code)
	} else if caller, err := s.Users.Resume(request.Context(), s.Site.cookie(request, cookieSession)); err == nil {
		page.User = caller.ID
	}
	query.Set("lang", page.In("zh", "en"))
	page.OtherLanguage = pathSignIn + "?" + query.Encode()
	var html bytes.Buffer
	if err := signInTemplate.Execute(&html, page); err != nil {
		return err
	}
	return c.HTMLBlob(status, html.Bytes())
}
